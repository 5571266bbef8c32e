import { clipLine, clipMiddle } from "../../protocol/clip.ts";
import { textOf } from "../../protocol/conversation.ts";
import type { Event, EventOf } from "../../protocol/events.ts";
import { limitResult } from "../../protocol/result-limit.ts";
import { outputFolderOf } from "../agent/assignment.ts";
import type { Ledger } from "../ledger.ts";
import { descendantsOf } from "../state/activity.ts";
import type { AgentState } from "../state/state.ts";

const MOST_CALLS = 20;
const MOST_FILES = 50;
const LAST_WORDS_CHARACTERS = 2000;

/** What a parent is told of a child's end: as the `result` of the call that made it, or as a `message` of its own. */
export function reportOf(ledger: Ledger, ended: EventOf<"agent.ended">, form: "result" | "message"): string {
  const agent = ledger.state.agents.get(ended.agent) as AgentState;
  const answer = ended.result ?? "";
  const sections =
    ended.status !== "succeeded"
      ? postMortem(ledger, agent, ended)
      : form === "message"
        ? [`Agent ${agent.id} (${agent.name}) has answered:`, answer]
        : [answer, agent.schema ? "" : `[agent ${agent.id}]`];
  return limitResult([...sections, branchOf(agent)].filter(Boolean).join("\n\n"), outputFolderOf(ledger));
}

/** Enough for the parent to carry on from where the child stopped. */
function postMortem(ledger: Ledger, agent: AgentState, { status, cause, message }: EventOf<"agent.ended">): string[] {
  const events = ledger.eventsOf(agent.id);
  const calls = callsIn(events);
  const below = [...descendantsOf(agent)]
    .filter(({ worktree }) => !worktree)
    .flatMap(({ id }) => callsIn(ledger.eventsOf(id)));
  const changes = [...calls, ...below].filter(
    ({ tool, outcome }) => outcome === "ok" && (tool === "write" || tool === "edit"),
  );
  const lastWords = events
    .map((event) => (event.type === "model.ended" && event.reply ? textOf(event.reply).trim() : ""))
    .findLast(Boolean);
  const describe = ({ tool, args }: Call) =>
    `${tool} ${clipLine(String(args.command ?? args.path ?? JSON.stringify(args)), 200)}`;
  return [
    `Agent ${agent.id} (${agent.name}) ${status === "failed" ? "failed" : "was aborted"}. Cause: ${cause}. ${message ?? ""}`.trim(),
    listOf("Files that it wrote or edited", [...new Set(changes.map(({ args }) => String(args.path)))], MOST_FILES),
    listOf(
      "Left unfinished, with an unknown outcome",
      [...calls, ...below].filter(({ outcome }) => outcome === "interrupted").map(describe),
      MOST_CALLS,
    ),
    listOf(
      "Its calls",
      calls.map((call) => `${describe(call)} (${call.outcome})`),
      MOST_CALLS,
    ),
    lastWords ? `Its last words:\n${clipMiddle(lastWords, LAST_WORDS_CHARACTERS)}` : "",
  ];
}

type Call = Pick<EventOf<"tool.started">, "tool" | "args"> & { outcome?: EventOf<"tool.ended">["status"] };

function callsIn(events: Event[]): Call[] {
  const calls = new Map<string, Call>();
  for (const event of events) {
    if (event.type === "tool.started") calls.set(event.toolCallId, { tool: event.tool, args: event.args });
    if (event.type === "tool.ended") Object.assign(calls.get(event.toolCallId) ?? {}, { outcome: event.status });
  }
  return [...calls.values()];
}

function branchOf({ id, worktree }: AgentState): string {
  if (!worktree) return "";
  if (!worktree.files) return `Its work is in the worktree ${worktree.path}.`;
  if (worktree.files.length === 0 && worktree.merges.length > 0)
    return `Its worktree is back as it began. To undo what you merged earlier, merge agent ${id} again.`;
  if (worktree.files.length === 0) return "It changed nothing in its worktree.";
  return listOf(
    `Its work is on the branch ${worktree.branch}, and not in your files until you merge agent ${id}. It changes`,
    worktree.files,
    MOST_FILES,
  );
}

/** The last `most` items. */
export function listOf(title: string, items: string[], most = MOST_FILES): string {
  if (items.length === 0) return "";
  const leftOut = items.length > most ? [`(${items.length - most} more)`] : [];
  return [`${title}:`, ...[...leftOut, ...items.slice(-most)].map((item) => `- ${item}`)].join("\n");
}
