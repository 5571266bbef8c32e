import { resolve } from "node:path";
import { within } from "../../system/errors.ts";
import { readBatchFile } from "../input/batch-file.ts";
import { carryOut } from "../order.ts";
import type { Invocation } from "../program.ts";
import type { RunOptions } from "./flags.ts";

export default async function batch({ cwd, args: [file], options }: Invocation<RunOptions, [string]>) {
  const { json, detach, ...flags } = options;
  const records = await readBatchFile(file);
  if (records.some(({ job }) => job.agent)) {
    // The launch would refuse an unknown agent too, but could not name its line.
    const { loadSettings } = await import("../../orchestrator/settings/load.ts");
    const { definitionOf } = await import("../../orchestrator/settings/agents/definition.ts");
    const settings = await loadSettings({ cwd, flags, env: process.env });
    for (const { line, job } of records)
      within(`${file}:${line}`, () => job.agent && definitionOf(settings, job.agent));
  }
  const jobs = records.map(({ job }) => job);
  return carryOut({ kind: "launch", plan: { kind: "batch", file: resolve(file), jobs }, cwd, flags }, { json, detach });
}
