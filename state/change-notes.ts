import type { EventOf } from "../protocol/events.ts";
import { namesOf } from "../system/text/names.ts";
import type { Selected } from "./change-selection.ts";
import { isAtOrBelow, PERSONS_FOLDER } from "./changes.ts";
import type { RunState } from "./state.ts";

// Sentences on what the record of changes does not know.

const MAX_DOUBTS = 10;

const either = (names: string[]) => new Intl.ListFormat("en", { type: "disjunction" }).format(names);

/** Who may have made a change whose agent is not known. */
function describeCandidates({ candidates = [], maybePerson }: EventOf<"files.changed">): string {
  const names = candidates.map(
    ({ agent, background }) => `${background ? "a background process of " : ""}agent ${agent}`,
  );
  return either([...new Set(names.sort()), ...(maybePerson ? ["someone outside the run"] : [])]);
}

/** One sentence for each set of candidates. */
export function describeDoubts(selected: Selected[]): string[] {
  const doubts = new Map<string, Set<string>>();
  for (const { change, transitions } of selected) {
    if (change.type !== "files.changed" || change.agent !== null) continue;
    const who = describeCandidates(change);
    const paths = doubts.get(who) ?? new Set();
    for (const { path } of transitions) paths.add(path);
    doubts.set(who, paths);
  }
  const all = Array.from(doubts, ([who, paths]) => `It is not known whether ${who} changed: ${namesOf([...paths])}`);
  const more = all.length - MAX_DOUBTS;
  return more > 0 ? [...all.slice(0, MAX_DOUBTS), `${more} more sets of changes have no known author.`] : all;
}

/** The reason for a gap that leaves the calls themselves on record. */
export const RAN_ON = "something that it had started ran on after its answer";

/** What `top` and its descendants, or else all agents, may have changed unseen. `counts` chooses by folder and `seq`. */
export function describeGaps(
  run: RunState,
  top: string | undefined,
  counts: (folder: string, seq: number) => boolean,
): string[] {
  const isMeant = ({ agent, worktree = PERSONS_FOLDER, seq }: { agent: string; worktree?: string; seq: number }) =>
    isAtOrBelow(agent, top) && counts(worktree, seq);
  const agentsIn = (events: { agent: string }[]) => {
    const ids = [...new Set(events.map(({ agent }) => agent))];
    return `agent${ids.length > 1 ? "s" : ""} ${namesOf(ids)}`;
  };
  const gaps = Map.groupBy(run.unrecorded.filter(isMeant), ({ reason }) => reason);
  const open = [...run.folders.values()].flatMap(({ recordings }) => [...recordings.values()].filter(isMeant));
  return [
    ...(run.predatesCheckpoints && counts(PERSONS_FOLDER, 0)
      ? ["An older Brood ran some or all of this run, and kept no record of what its calls changed."]
      : []),
    ...Array.from(gaps, ([reason, events]) =>
      reason === RAN_ON
        ? `Not on record: any change that ${agentsIn(events)}'s servers and jobs made after its answer.`
        : `Not on record: what commands of ${agentsIn(events)} changed, since ${reason}.`,
    ),
    ...(run.applying.size > 0 && counts(PERSONS_FOLDER, run.seq)
      ? ["Not on record yet: what is changed by a merge or an undo that has not finished."]
      : []),
    ...(open.length > 0
      ? [
          `Not on record yet: what is changed by calls of ${agentsIn(open)} that still run, or were killed with the run.`,
        ]
      : []),
  ];
}
