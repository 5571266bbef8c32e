import { resolve } from "node:path";
import { UsageError } from "../protocol/errors.ts";
import { readBatchFile } from "./batch-file.ts";
import type { RunOptions } from "./flags.ts";
import { carryOut } from "./order.ts";
import type { Call } from "./program.ts";

export default async function batch({ cwd, args: [file], options }: Call<RunOptions, [string]>) {
  const { json, detach, ...flags } = options;
  const records = await readBatchFile(file);
  if (records.some(({ job }) => job.agent)) {
    // The launch would refuse an unknown agent too, but could not name its line.
    const { loadSettings } = await import("../orchestrator/settings/load.ts");
    const { agents } = await loadSettings({ cwd, flags, env: process.env });
    const wrong = records.find(({ job }) => job.agent && !agents.get(job.agent));
    if (wrong) {
      throw new UsageError(
        `${file}:${wrong.line}: there is no agent "${wrong.job.agent}". Use one of: ${[...agents.keys()].join(", ")}.`,
      );
    }
  }
  const jobs = records.map(({ job }) => job);
  return carryOut({ kind: "launch", plan: { kind: "batch", file: resolve(file), jobs }, cwd, flags }, { json, detach });
}
