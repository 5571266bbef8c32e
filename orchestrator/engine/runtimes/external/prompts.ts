import { type Conversation, callsOf, type Turn, textOf } from "../../../../protocol/conversation.ts";
import { clipMiddle } from "../../../../system/text/clip.ts";
import type { Memory } from "./adapter.ts";
import { GO_ON } from "./stops.ts";

const RESULT_CHARACTERS = 2000;

const INTERRUPTED = `You were interrupted. A call that has no result may or may not have taken effect: check before you run it again. ${GO_ON}`;

/** What a new process is told first. */
export function openingOf(whole: Conversation, memory: Memory): string[] {
  const lastAnswer = whole.findLastIndex((entry) => entry.role === "assistant" && callsOf(entry).length === 0);
  const conversation = memory === "answers" ? whole.slice(lastAnswer + 1) : whole;
  const remembers = memory === "all";
  const lastTurn = conversation.findLast((entry) => entry.role === "assistant");
  const past = lastTurn ? conversation.slice(0, conversation.indexOf(lastTurn) + 1) : [];
  // These may or may not have reached it before its end. Twice is better than never.
  const unanswered = conversation
    .slice(past.length)
    .flatMap((entry) => (entry.role === "user" && !(remembers && entry.from === "task") ? entry.text : []));
  const wasAtWork = lastTurn ? callsOf(lastTurn).length > 0 : remembers;
  const recap = remembers || !lastTurn ? [] : [transcriptOf(past)];
  return [...recap, ...(wasAtWork && (remembers || unanswered.length === 0) ? [INTERRUPTED] : []), ...unanswered];
}

/** A program takes no conversation but its own, so a forked one reaches it as text. */
function transcriptOf(past: Conversation): string {
  const entries = past.map((entry) => (entry.role === "user" ? `[user]\n${entry.text}` : describeTurn(entry)));
  return `You take over this conversation:\n\n<conversation>\n${entries.join("\n\n")}\n</conversation>`;
}

function describeTurn(turn: Turn): string {
  const calls = callsOf(turn).map(({ id, name, args }) => {
    const [given, result] = [JSON.stringify(args), turn.results[id]?.text ?? ""];
    return `[call of ${name}] ${clipMiddle(given, RESULT_CHARACTERS)}\n[result] ${clipMiddle(result, RESULT_CHARACTERS)}`;
  });
  return ["[assistant]", textOf(turn), ...calls].filter(Boolean).join("\n");
}
