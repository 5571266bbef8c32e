import { carryOut } from "../order.ts";
import type { Invocation } from "../program.ts";
import { storedRun } from "../stored.ts";
import type { RunOptions } from "./flags.ts";

export default async function fork({
  cwd,
  args: [run],
  options,
}: Invocation<RunOptions & { at: number; message?: string }>) {
  const { at, message, json, detach, ...flags } = options;
  return carryOut({ kind: "fork", run: storedRun(cwd, run), at, message, flags }, { json, detach });
}
