import { resolve } from "node:path";
import type { ToolResult } from "../../../protocol/conversation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Served } from "../../../protocol/supervision.ts";
import { workFolderOf } from "../../../state/changes.ts";
import { describeFile, readablePatch } from "../../../state/diff-text.ts";
import type { AgentState, WorktreeState } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { formatList } from "../../../system/text/list.ts";
import { namesOf } from "../../../system/text/names.ts";
import { folderNamed } from "../../workspace/checkpoints/folder.ts";
import { frozenFiles } from "../agent/assignment.ts";
import { workplaceOf } from "../agent/profile.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { checkClosed, mergeWork } from "../merge.ts";

// The actions of the `agents` tool that are about a child's files.

type AgentsCall = EventOf<"tool.started">;

/** The files that are left when the patches so far have this many bytes get only their line in the list. */
const MAX_PATCH_BYTES = 8_000_000;

export async function diffChild({ run, agent: caller, signal }: Attempt, target: AgentState): Promise<Served> {
  const { files, notes } = await run.workspace.diff({ agent: target.id }, signal);
  const { project } = folderNamed(run.writer.state, workFolderOf(caller));
  const nothing =
    notes.length > 0 ? `No change of agent ${target.id} is on record.` : `Agent ${target.id} has changed nothing.`;
  let bytes = 0;
  const shown = files.filter(({ patch }) => {
    bytes += patch.length;
    return bytes <= MAX_PATCH_BYTES;
  });
  const cut =
    shown.length < files.length ? [`The patches of the last ${files.length - shown.length} files are left out.`] : [];
  return {
    text: [
      formatList(`Changed by agent ${target.id} and those below it`, files.map(describeFile)) || nothing,
      ...notes,
      ...cut,
    ].join("\n"),
    patches: shown.map((file) => ({ path: resolve(project, file.path), text: readablePatch(file) })),
  };
}

export async function mergeChild(
  attempt: Attempt,
  { toolCallId }: AgentsCall,
  target: AgentState,
): Promise<ToolResult> {
  const { run, agent: caller, signal } = attempt;
  const { writer, settings, workspace } = run;
  const { state } = writer;
  const worktree = otherWorktreeOf(attempt, target);
  const wayOut = (id: string) =>
    isMadeFromFolderOf(attempt, worktree)
      ? `\`sync\` agent ${id} to get the conflict markers into its worktree, \`send\` it a message to resolve them, and merge again.`
      : "";
  const [into, frozen] = [workplaceOf(state, caller), frozenFiles(settings, state)];
  const order = { worktrees: [worktree], into, by: "agent" as const, frozen, toolCallId, wayOut };
  return { text: (await mergeWork({ state, workspace, signal }, order)).message };
}

export async function syncChild(attempt: Attempt, { toolCallId }: AgentsCall, target: AgentState): Promise<ToolResult> {
  const { run, agent: caller, signal } = attempt;
  const { state } = run.writer;
  const worktree = otherWorktreeOf(attempt, target);
  if (!isMadeFromFolderOf(attempt, worktree))
    throw new UsageError(`Agent ${target.id} did not start from your files, so only its parent can sync it.`);
  checkClosed({ state }, worktree);
  const synced = await run.workspace.sync({ worktree, from: workplaceOf(state, caller), toolCallId }, signal);
  return { text: describeSync(synced) };
}

export function describeSync({ agent, marked, unmarked }: EventOf<"worktree.synced">, id = agent): string {
  return [
    `The worktree of agent ${id} now has your files as they are, with its own work on top.`,
    marked.length > 0 && `These files have conflict markers there: ${namesOf(marked)}`,
    unmarked.length > 0 &&
      `These files are in a conflict that no marker can show. The agent's version stays, and a merge would replace yours: ${namesOf(unmarked)}`,
    marked.length + unmarked.length > 0
      ? "Use `send` to have it resolve them, and then merge it."
      : "There was no conflict.",
  ]
    .filter(Boolean)
    .join("\n");
}

function otherWorktreeOf({ run, agent: caller }: Attempt, target: AgentState): WorktreeState {
  const worktree = worktreeOf(target);
  if (run.settings.readOnly) throw new UsageError("This run is read-only, so it merges nothing.");
  if (!worktree || worktree === worktreeOf(caller))
    throw new UsageError(`Agent ${target.id} has no worktree: it works on your files directly.`);
  return worktree;
}

function isMadeFromFolderOf({ run, agent: caller }: Attempt, worktree: WorktreeState): boolean {
  const parent = run.writer.state.agents.get(worktree.agent)?.parent;
  return parent !== undefined && worktreeOf(parent) === worktreeOf(caller);
}
