import { UsageError } from "../../protocol/errors.ts";
import { usersOf } from "../state/activity.ts";
import type { RunState } from "../state/state.ts";
import type { MergeRequest } from "../workspace/merge.ts";
import { namesOf, shownName } from "../workspace/names.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { listOf } from "./report.ts";

/** Merges a worktree's work, for a parent or an MCP client, and says what that did. `id` is their name for its agent. */
export async function mergeWork(
  { state, workspace, signal }: { state: RunState; workspace: Workspace; signal?: AbortSignal },
  id: string,
  request: MergeRequest,
): Promise<string> {
  const { files, merges, closed, path } = request.worktree;
  const busy = usersOf(state, request.worktree).find(({ ended }) => !ended);
  if (busy) throw new UsageError(`Agent ${busy.worktree ? id : busy.id} is still at work. Wait for it first.`);
  if (!files) throw new UsageError(`The work of agent ${id} could not be committed. It is in ${path}.`);
  const notes = closed?.notes ?? [];
  if (files.length === 0 && merges.length === 0 && !request.mergedUpTo)
    return notes.length > 0
      ? [`Agent ${id} left nothing to merge.`, ...notes].join("\n")
      : `Agent ${id} changed nothing.`;

  const { files: merged, skipped } = await workspace.merge(request, signal);
  return [
    listOf(
      `Merged agent ${id} into your files, with no commit`,
      merged.map(({ path }) => shownName(path)),
    ) || (skipped ? "" : `Your files already have all of agent ${id}'s changes.`),
    skipped &&
      `Not merged, as a submodule or a removal outside the sparse checkout: ${namesOf(skipped)}. Use git for these.`,
    ...notes,
  ]
    .filter(Boolean)
    .join("\n");
}
