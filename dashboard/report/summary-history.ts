import type { RunState } from "../../state/state.ts";
import type { RunSheet, Trouble } from "../components/sheet.ts";
import { formatDuration } from "../text.ts";
import { withoutLocalPaths } from "./local-paths.ts";
import { code, listWithin, paragraphs } from "./markdown.ts";

const REQUESTS_BYTES = 4000;
const STOPS_BYTES = 4000;
const LINE_CHARACTERS = 500;

/** Latest first, since that is the one which the answer replies to. */
export function laterRequestsSection(run: RunState, { requests }: RunSheet): string {
  const later = requests.items.filter(({ kind, atMs }) => kind === "message" || atMs > 0);
  const list = listWithin(
    { room: REQUESTS_BYTES, command: `brood report ${run.id} -o FILE` },
    later.toReversed(),
    ({ atMs, to, others, text, isLeft }) => {
      const whom = to ? `, for agent ${code(to.agent)}${others > 0 ? ` and ${others} more` : ""}` : "";
      const remark = isLeft ? " (rewound)" : to?.step === undefined ? " (not delivered)" : "";
      return `- At ${formatDuration(atMs)}${whom}${remark}: ${code(text, LINE_CHARACTERS)}`;
    },
  );
  return list && paragraphs("### Later requests", list);
}

/** Each time that the run stopped and was resumed, latest first. The heading has the present one. */
export function earlierStopsSection(run: RunState, { troubles }: RunSheet): string {
  const isEarlierStop = ({ seq, isOfRun }: Trouble) => isOfRun && seq < run.started.seq;
  const list = listWithin(
    { room: STOPS_BYTES, command: `brood report ${run.id} -o FILE` },
    troubles.items.filter(isEarlierStop).reverse(),
    ({ atMs, headline, cause, message }) => {
      const why = [cause, message && withoutLocalPaths(run, message)].filter(Boolean).join(": ");
      return `- At ${formatDuration(atMs)}: ${headline}${why && `: ${code(why, LINE_CHARACTERS)}`}`;
    },
  );
  return list && paragraphs("### Earlier stops", list);
}
