import { existsSync, readFileSync } from "node:fs";
import { RunReader } from "../../state/reader.ts";
import { UsageError } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { frozenFiles } from "../engine/agent/assignment.ts";
import { mergeWork } from "../engine/delegation/merge.ts";
import { takeOver } from "../engine/take-over.ts";
import { loadSettings } from "../settings/load.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import { withWriter } from "./offline.ts";
import type { SupervisedRun } from "./run-view.ts";

/** A second merge of one run would take the first for a supervisor. */
const merges = new KeyedMutex();

/** `live` is the run's start, if this process supervises it. One whose lead has ended is about to end too. */
export async function mergeRun(context: ServiceContext, id: string, live?: SupervisedRun): Promise<string> {
  if (live) {
    const { run } = await withJournal(context, id, (journal) => new RunReader(journal).read());
    if (run.topLevel[0]?.ended) await live.outcome;
  }
  const said = await merges.runExclusive(id, () => withWriter(context, id, (writer) => mergeLead(writer, context.env)));
  if (said === undefined) throw new UsageError(`Agent ${id} is still at work. Wait for it first.`);
  return said;
}

async function mergeLead(writer: RunWriter, env: NodeJS.ProcessEnv): Promise<string> {
  const { id, state, paths } = writer;
  const { cwd, flags } = state.started;
  const worktree = state.topLevel[0]?.worktree;
  if (!worktree) throw new UsageError(`Agent ${id} has no worktree: it works on the project's files directly.`);
  const settings = await loadSettings({ cwd, flags, env });
  writer.secrets = settings.secrets;
  await takeOver(writer);
  const frozen = frozenFiles(settings, state);
  const mergedUpTo = existsSync(paths.mergeNote) ? readFileSync(paths.mergeNote, "utf8") : undefined;
  const workspace = new Workspace(writer, env);
  return mergeWork({ state, workspace }, id, { worktree, into: { cwd }, frozen, mergedUpTo });
}
