import { resolve } from "node:path";
import { within } from "../protocol/errors.ts";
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
    const { definitionOf } = await import("../orchestrator/agent/profile.ts");
    const settings = await loadSettings({ cwd, flags, env: process.env });
    for (const { line, job } of records)
      within(`${file}:${line}`, () => job.agent && definitionOf(settings, job.agent));
  }
  const jobs = records.map(({ job }) => job);
  return carryOut({ kind: "launch", plan: { kind: "batch", file: resolve(file), jobs }, cwd, flags }, { json, detach });
}
