import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Flags } from "../../../protocol/plan.ts";
import { SENT_FILE, type SentSettings } from "./sent.ts";

export interface Arrival {
  /** Empty, and there for as long as the run is on this machine. */
  folder: string;
  /** The top of the checkout, and the run's folder in it. */
  root: string;
  cwd: string;
  /** The machine's own `--config`. */
  config?: string;
  env: NodeJS.ProcessEnv;
}

/** Returns the flags with which the settings load as they were sent. */
export async function unpackSettings(sent: SentSettings, { folder, config }: Arrival): Promise<Flags> {
  await writeFile(join(folder, SENT_FILE), JSON.stringify(sent));
  return { sent: folder, ...(config !== undefined && { config }) };
}
