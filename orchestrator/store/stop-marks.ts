import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// A frozen supervisor holds the journal and takes no command, so a person's stop waits in an empty file beside it.

/** The stronger first. */
const STOPS = ["abort", "suspend"] as const;
export type Stop = (typeof STOPS)[number];

const pathOf = (folder: string, stop: Stop) => join(folder, `asked-to-${stop}`);

export const markStop = (folder: string, stop: Stop) => writeFileSync(pathOf(folder, stop), "");

export const findStop = (folder: string) => STOPS.find((stop) => existsSync(pathOf(folder, stop)));

export function clearStops(folder: string, only?: Stop): void {
  for (const stop of only ? [only] : STOPS) rmSync(pathOf(folder, stop), { force: true });
}
