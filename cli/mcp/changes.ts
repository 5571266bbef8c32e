import type { Runs } from "../../orchestrator/runs/runs.ts";
import { guardedPatch } from "../../protocol/changes.ts";
import { describeFile, readablePatch } from "../../state/diff-text.ts";
import { formatList } from "../../system/text/list.ts";

/** The `diff` action of the `agents` tool: the work of the run's lead and all below it, or else of the whole run. */
export async function describeDiff(runs: Runs, id: string): Promise<string> {
  const run = await runs.read(id);
  const { files, notes } = await runs.diff(run, { agent: run.plan.kind === "task" ? "1" : undefined });
  const readable = await runs.findReadable(
    run,
    files.map(({ path }) => path),
  );
  const patches = files.map((file, index) => (readable[index] ? readablePatch(file) : guardedPatch(file.path)));
  const list =
    formatList(`Changed by agent ${id}`, files.map(describeFile)) || `No change of agent ${id} is on record.`;
  return runs.limitForModel(run, [[list, ...notes].join("\n"), patches.join("")].filter(Boolean).join("\n\n"));
}

export async function changeFiles(runs: Runs, id: string, action: "merge" | "sync" | "undo" | "redo"): Promise<string> {
  if (action === "sync") return runs.sync(id);
  const changes = runs.changes(id, { client: true });
  return (await (action === "merge" ? changes.merge({ agent: "1" }) : changes.undo({ redo: action === "redo" })))
    .message;
}
