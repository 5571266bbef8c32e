import type { RunState } from "../../../state/state.ts";
import { usersOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { formatList } from "../../../system/text/list.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { MergeRequest } from "../../workspace/merge.ts";
import { namesOf } from "../../workspace/names.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** Merges a worktree's work, for a parent or an MCP client, and says what that did. `id` is their name for its agent. */
export async function mergeWork(
  { state, workspace, signal }: { state: RunState; workspace: Workspace; signal?: AbortSignal },
  id: string,
  request: MergeRequest,
): Promise<string> {
  const { files, merges, closed, path } = request.worktree;
  const busy = usersOf(state, request.worktree).find(({ ended }) => !ended);
  if (busy) throw new UsageError(`Agent ${busy.worktree ? id : busy.id} is still at work. Wait for it first.`);
  if (!files) throw new UsageError(`The work of agent ${id} in ${path} could not be committed.`);
  const notes = closed?.notes ?? [];
  if (files.length === 0 && merges.length === 0 && !request.mergedUpTo)
    return notes.length > 0
      ? [`Agent ${id} left nothing to merge.`, ...notes].join("\n")
      : `Agent ${id} changed nothing.`;

  const earlier = merges.at(-1)?.commit ?? request.mergedUpTo;
  const { files: merged, skipped, copied } = await workspace.merge(request, signal);
  const nothing =
    earlier === merges.at(-1)?.commit
      ? `Agent ${id} has nothing new since its last merge, so none of your files was changed.`
      : `Merging agent ${id} changed none of your files.`;
  return [
    formatList(
      `Merged agent ${id} into your files, with no commit`,
      merged.map(({ path }) => shownName(path)),
    ) || nothing,
    skipped &&
      `Not merged, as a submodule or a removal outside the sparse checkout: ${namesOf(skipped)}. Use git for these.`,
    copied &&
      `A git filter kept part of these files out of the merge. Their old content is in ${copied.folder}: ${namesOf(copied.paths)}`,
    ...notes,
  ]
    .filter(Boolean)
    .join("\n");
}
