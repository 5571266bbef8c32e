import { existsSync } from "node:fs";
import { textOf } from "../../../protocol/conversation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { limitResult } from "../../../protocol/result-limit.ts";
import { type CallRecord, callsIn } from "../../../state/calls.ts";
import { receiptOf } from "../../../state/receipt.ts";
import type { AgentState, WorktreeState } from "../../../state/state.ts";
import { branchInRunOf, branchOf, descendantsOf, worktreeOf } from "../../../state/tree.ts";
import { clipLine, clipMiddle } from "../../../system/text/clip.ts";
import { formatList } from "../../../system/text/list.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Run } from "../run.ts";

const MAX_CALLS = 20;
const LAST_WORDS_CHARACTERS = 2000;
const MAX_ENDING_CHARACTERS = 12_000;

export const titleOf = ({ name, label }: AgentState) => (label ? `${name}: ${clipLine(label, 100)}` : name);
export const nameOf = (agent: AgentState) => `Agent ${agent.id} (${titleOf(agent)})`;

/** What a parent is told of a child's end: as the `result` of the call that made it, or as a `message` of its own. */
export function reportOf({ writer, settings }: Run, ended: EventOf<"agent.ended">, form: "result" | "message"): string {
  const agent = writer.state.agents.get(ended.agent) as AgentState;
  const answer = withEarlierAnswers(ended);
  const succeeded = ended.status === "succeeded";
  const sections = !succeeded
    ? [...postMortem(writer, agent, ended), answer]
    : [form === "message" && `${nameOf(agent)} has answered:`, answer];
  // However long the answer is, these are not cut off with its end.
  const ending = [
    succeeded && form === "result" && !agent.schema && `[agent ${agent.id}]`,
    !(succeeded && agent.schema) && receiptOf(writer.state, ended, (id) => writer.eventsOf(id)),
    clipMiddle(whereWorkIs(agent), MAX_ENDING_CHARACTERS),
  ];
  const [text, rest] = [sections, ending].map((parts) => parts.filter(Boolean).join("\n\n")) as [string, string];
  const store = { outputFolder: writer.paths.output, secrets: settings.secrets };
  return limitResult(text, store, text && rest ? `\n\n${rest}` : rest);
}

/** An agent that hears something after its report often adds only a word, and takes the report for delivered. */
export function withEarlierAnswers(ended: EventOf<"agent.ended">): string {
  const { result, earlierAnswers = [], refusedAnswers = [] } = ended;
  const earlier = earlierAnswers
    .toReversed()
    .map((text) => `Before a later message reached it, it had answered:\n${text}`);
  const refused = refusedAnswers
    .toReversed()
    .map((text) => `A Stop hook or the verify command refused this earlier answer:\n${text}`);
  return [result, ...earlier, ...refused].filter(Boolean).join("\n\n");
}

/** Enough for the parent to carry on from where the child stopped. */
function postMortem(
  writer: RunWriter,
  agent: AgentState,
  { status, cause, message }: EventOf<"agent.ended">,
): string[] {
  const events = writer.eventsOf(agent.id);
  const calls = callsIn(events);
  const below = descendantsOf(agent)
    .filter(({ worktree }) => !worktree)
    .flatMap(({ id }) => callsIn(writer.eventsOf(id)));
  const lastWords = events
    .map((event) => (event.type === "model.ended" && event.reply ? textOf(event.reply).trim() : ""))
    .findLast(Boolean);
  const describe = ({ start: { tool, args } }: CallRecord) => `${shownName(tool)} ${clipLine(subjectOf(args), 200)}`;
  return [
    `${nameOf(agent)} ${status === "failed" ? "failed" : "was aborted"}. Cause: ${cause}. ${message ?? ""}`.trim(),
    formatList(
      "Left unfinished, with an unknown outcome",
      [...calls, ...below].filter(({ end }) => end?.status === "interrupted").map(describe),
      MAX_CALLS,
    ),
    formatList(
      "Its calls",
      calls.map((call) => `${describe(call)} (${call.end?.status})`),
      MAX_CALLS,
    ),
    lastWords ? `Its last words:\n${clipMiddle(lastWords, LAST_WORDS_CHARACTERS)}` : "",
  ];
}

function subjectOf(args: Record<string, unknown>): string {
  if (typeof args.command === "string") return args.command;
  return typeof args.path === "string" ? shownName(args.path) : JSON.stringify(args);
}

function whereWorkIs(agent: AgentState): string {
  const worktree = worktreeOf(agent);
  const isShared = agent.reportsTo && worktreeOf(agent.reportsTo) === worktree;
  return worktree && !isShared ? describeWork(worktree, worktree.agent, branchInRunOf(worktree)) : "";
}

/** `id` is what the reader calls the agent that the worktree was made for. */
export function describeWork(worktree: WorktreeState, id: string, branch = branchOf(worktree)): string {
  const { files, merges, closed, path } = worktree;
  if (!files) return existsSync(path) ? `Its work is in the worktree ${path}.` : "";
  const notes = closed?.notes ?? [];
  const summary =
    formatList(
      `Its work is ${branch ? `on the branch ${branch}, and ` : ""}not in your files until you merge agent ${id}. ${merges.length > 0 ? "With what was merged before, it" : "It"} changes`,
      files.map(shownName),
    ) ||
    (merges.length > 0
      ? `Its worktree is back as it began. To undo what you merged earlier, merge agent ${id} again.`
      : notes.length > 0
        ? "It left nothing to merge."
        : "It changed nothing in its worktree.");
  return [summary, ...notes].join("\n");
}
