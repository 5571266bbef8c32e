import { formatUsage, plural } from "../../dashboard/text.ts";
import type { WorkElsewhere, WorkSummary } from "../../orchestrator/runs/review.ts";
import type { FileDiff } from "../../protocol/changes.ts";
import type { EventOf } from "../../protocol/events.ts";
import { describeEnding, quoteCommand } from "../../state/calls.ts";
import { describeLines } from "../../state/diff-text.ts";
import { ownerOf } from "../../state/tree.ts";
import { messageOf } from "../../system/errors.ts";
import { namesOf } from "../../system/text/names.ts";
import { shownName } from "../../system/text/shown-name.ts";
import { tell, warn } from "./print.ts";
import { verdictOf } from "./verdict.ts";

const MAX_FILES = 15;
const MAX_BRANCHES = 5;

/** The end of a run on standard error: the digest of its work, and a last line that says how it ended. */
export async function tellEnd(ended: EventOf<"run.ended">, work: Promise<WorkSummary>): Promise<void> {
  const lines: string[] = await work.then(describeDigest, (error) => {
    warn(`What the run changed cannot be shown (${messageOf(error)}).`);
    return [];
  });
  // The last line of a success has it.
  if (ended.status !== "succeeded" && lines.length > 0) lines.push(`Used ${formatUsage(ended.usage)}.`);
  tell([...lines, verdictOf(ended)].join("\n"));
}

/** No lines for a run that only read. */
export function describeDigest(work: WorkSummary): string[] {
  const { run, files, notes, lastCheck } = work;
  const more = files.length - MAX_FILES;
  const changed =
    files.length > 0
      ? [`Changed ${describeTotal(files)}:`, ...fileLines(files.slice(0, MAX_FILES)), more > 0 && `  and ${more} more`]
      : [
          notes.length === 0 &&
            (lastCheck || work.unmerged.length + work.landed.length > 0) &&
            "Changed none of your files, of those that git does not ignore.",
        ];
  const label = lastCheck?.tool === "verify" ? "check" : "command";
  return [
    ...changed,
    ...notes,
    lastCheck &&
      `Last ${label}, by agent ${lastCheck.agent}: ${quoteCommand(lastCheck.command)} ${describeEnding(lastCheck)}.`,
    files.length > 0 && `To review: brood diff ${run}   To take it back: brood undo ${run}`,
    ...describeLeftOut(run, work),
  ].filter((line): line is string => Boolean(line));
}

export function describeLeftOut(run: string, work: WorkElsewhere): string[] {
  const { unmerged, mergeable, isOnePiece, landed, open, hasUndone } = work;
  const branches = unmerged.map(
    ({ agent, branch, files }) =>
      `  ${ownerOf(agent)}: ${plural(files, "file")}${branch ? `, on the branch ${branch}` : ""}`,
  );
  const more = branches.length - MAX_BRANCHES;
  const agent = unmerged.length === 1 ? unmerged[0]?.agent : "AGENT";
  const named = isOnePiece ? run : `${run} ${agent}`;
  const merges = [
    "Not merged:",
    ...branches.slice(0, MAX_BRANCHES),
    ...(more > 0 ? [`  and ${more} more`] : []),
    `To review: brood diff ${named}   To merge: brood merge ${named}`,
    ...(mergeable > 1 ? [`For a commit of each that succeeded: brood merge ${run} --branch NAME`] : []),
  ];
  const commits = [...Map.groupBy(landed, ({ branch }) => branch)].map(
    ([branch, works]) =>
      `Committed to the branch ${branch}: ${works.length === 1 ? "agent" : "agents"} ${namesOf(works.map((each) => each.agent))}`,
  );
  return [
    ...commits,
    ...(branches.length > 0 ? merges : []),
    ...(open.length > 0
      ? [
          `Unfinished work is in ${plural(open.length, "open worktree")}. To review: brood diff ${run} ${open.length === 1 ? open[0] : "AGENT"}`,
        ]
      : []),
    ...(hasUndone ? [`Some of its changes have been undone. To put them back: brood undo ${run} --redo`] : []),
  ];
}

export function fileLines(files: FileDiff[]): string[] {
  const width = files.reduce((most, file) => Math.max(most, describeLines(file).length), 0);
  return files.map(
    (file) =>
      `  ${file.change.padEnd("modified".length)}  ${describeLines(file).padEnd(width)}  ${shownName(file.path)}`,
  );
}

export function describeTotal(files: FileDiff[]): string {
  const counted = files.filter(({ added }) => added !== null);
  const sum = (key: "added" | "removed") => counted.reduce((total, file) => total + (file[key] ?? 0), 0);
  const lines = counted.length > 0 ? `, ${describeLines({ added: sum("added"), removed: sum("removed") })}` : "";
  return plural(files.length, "file") + lines;
}
