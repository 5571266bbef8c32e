import type { WorkSummary } from "../../orchestrator/runs/review.ts";
import { taskIdOf } from "../../state/batch.ts";
import { hasLanded } from "../../state/changes.ts";
import { describeLines } from "../../state/diff-text.ts";
import type { RunState, WorktreeState } from "../../state/state.ts";
import { ownerOf, SHARED_WORKTREE, usersOf, worktreesOf } from "../../state/tree.ts";
import { shownName } from "../../system/text/shown-name.ts";
import { formatNumber, plural } from "../text.ts";
import { withoutLocalPaths } from "./local-paths.ts";
import { code, listWithin, paragraphs, row, tableHead } from "./markdown.ts";

const FILES_BYTES = 7000;
const WORKTREES_BYTES = 9000;
const NOTES_BYTES = 3500;
const FILES_IN_ROW = 5;

export function filesSection(run: RunState, work: WorkSummary): string {
  const command = `brood diff ${run.id} --stat`;
  const files = listWithin(
    { room: FILES_BYTES, head: tableHead("File", "Change", "Lines"), command },
    work.files,
    (file) => row(code(shownName(file.path)), file.change, describeLines(file)),
  );
  const notes = listWithin(
    { room: NOTES_BYTES, command },
    work.notes,
    (note) => `- ${code(withoutLocalPaths(run, note), 500)}`,
  );
  const known = paragraphs(
    files && `${plural(work.files.length, "file")} in the project's folder:`,
    files,
    notes,
    work.hasUndone && "Some of the run's changes have been undone.",
    worktreesPart(run, work),
  );
  return paragraphs("### Files changed", known || "None, of those that git does not ignore.");
}

function worktreesPart(run: RunState, work: WorkSummary): string {
  const all = worktreesOf(run);
  const byAgent = new Map(all.map((worktree) => [worktree.agent, worktree]));
  const unmerged = new Set(work.unmerged.map(({ agent }) => agent));
  const taken = all.filter(({ agent, files }) => files?.length && !unmerged.has(agent));
  const rows = [
    ...work.unmerged.map(({ agent, branch, files }) => ({
      agent,
      count: files,
      where: `not merged${branch ? `, on ${code(branch)}` : ""}`,
    })),
    ...taken.map((each) => ({ agent: each.agent, count: each.files?.length ?? 0, where: whereTaken(each) })),
  ];
  const table = listWithin(
    { room: WORKTREES_BYTES, head: tableHead("Work of", "Files", "Where"), command: `brood diff ${run.id} AGENT` },
    rows,
    ({ agent, count, where }) => row(describeOwner(run, agent), filesOf(byAgent.get(agent)?.files ?? [], count), where),
  );
  // A worktree's files are known once it is closed. That of an agent which has yet to ask its model has none.
  const open = all.filter((each) => !each.files && usersOf(run, each).some(({ model }) => model)).length;
  return paragraphs(
    table && `In ${plural(rows.length, "worktree")}${unmerged.size > 0 ? `, ${unmerged.size} not merged` : ""}:`,
    table,
    unmerged.size > 0 &&
      `To review: ${code(`brood diff ${run.id} AGENT`)}. To merge: ${code(`brood merge ${run.id} [AGENT]`)}.`,
    open > 0 && `Not listed: the work in ${plural(open, "worktree")} still open.`,
  );
}

function whereTaken(worktree: WorktreeState): string {
  const { landed } = worktree;
  return landed && hasLanded(worktree) ? `committed to ${code(landed.branch)}` : "merged";
}

function describeOwner({ plan }: RunState, agent: string): string {
  if (agent === SHARED_WORKTREE) return ownerOf(agent);
  const id = taskIdOf(plan, agent) ?? agent;
  return id === agent ? `agent ${code(agent)}` : `${code(id)}, agent ${code(agent)}`;
}

function filesOf(paths: readonly string[], count: number): string {
  const names = paths.slice(0, FILES_IN_ROW).map((path) => code(shownName(path)));
  if (names.length === 0) return plural(count, "file");
  return names.join(", ") + (count > names.length ? ` and ${formatNumber(count - names.length)} more` : "");
}
