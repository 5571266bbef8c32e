import { carryOut } from "../order.ts";
import type { Invocation } from "../program.ts";
import { storedRun } from "../stored.ts";
import type { RunOptions } from "./flags.ts";

export default async function resume({ cwd, args: [run], options }: Invocation<RunOptions & { message?: string }>) {
  const { message, json, detach, ...flags } = options;
  return carryOut({ kind: "resume", run: storedRun(cwd, run), message, flags }, { json, detach });
}
