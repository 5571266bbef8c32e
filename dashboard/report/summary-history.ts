import type { RunState } from "../../state/state.ts";
import type { RunSheet, Trouble } from "../components/sheet.ts";
import { formatDuration } from "../text.ts";
import { describeCause } from "./local-paths.ts";
import { code, listWithin, paragraphs } from "./markdown.ts";

const REQUESTS_BYTES = 4000;
const STOPS_BYTES = 4000;
const LINE_CHARACTERS = 500;

/** Latest first, since that is the one which the answer replies to. */
export function laterRequestsSection(run: RunState, { requests }: RunSheet): string {
  const later = requests.items.filter(({ kind, atMs }) => kind !== "task" || atMs > 0);
  const list = listWithin(
    { room: REQUESTS_BYTES, command: `brood report ${run.id} -o FILE` },
    later.toReversed(),
    ({ kind, atMs, to, others, text, isLeft }) => {
      const whom = to
        ? `, ${kind === "answer" ? "in answer to" : "for"} agent ${code(to.agent)}${others > 0 ? ` and ${others} more` : ""}`
        : "";
      const remark = isLeft ? " (rewound)" : to?.step === undefined ? " (not delivered)" : "";
      return `- At ${formatDuration(atMs)}${whom}${remark}: ${code(text, LINE_CHARACTERS)}`;
    },
  );
  return list && paragraphs("### Later requests", list);
}

/** Each agent that was aborted, and each stop of the run but the present one, which the heading has. Latest first. */
export function earlierStopsSection(run: RunState, { troubles }: RunSheet): string {
  const isEarlierStop = ({ seq, kind, isOfRun }: Trouble) => (isOfRun ? seq < run.started.seq : kind === "abort");
  const list = listWithin(
    { room: STOPS_BYTES, command: `brood report ${run.id} -o FILE` },
    troubles.items.filter(isEarlierStop).reverse(),
    ({ atMs, headline, cause, message }) => {
      const why = describeCause(run, { cause, message });
      return `- At ${formatDuration(atMs)}: ${headline}${why && `: ${code(why, LINE_CHARACTERS)}`}`;
    },
  );
  return list && paragraphs("### Earlier stops", list);
}
