import type { ToolResult } from "../../../protocol/conversation.ts";
import { mustStopWaiting } from "../../../state/inbox.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { whyWaitEnded } from "../attempt/waits.ts";
import { declineQuestions, stuckAskers } from "./questions.ts";
import { reportOf } from "./report.ts";

// A child's end always puts a letter in its caller's inbox, to be delivered as a message. A call that waits for the
// child takes the letter instead, in the same event as its own result. So an answer arrives exactly once, and the
// foreground differs from the background only by that wait.

type Form = "result" | "message";

/** Waits until these agents have ended, or until the caller has a message or is interrupted. */
export async function waitForAgents(
  attempt: Attempt,
  span: string,
  agents: AgentState[],
  form: Form,
): Promise<ToolResult> {
  const { run, agent: caller, waits } = attempt;
  const isOver = () => mustStopWaiting(caller) || agents.every(({ ended }) => ended);
  while (!isOver()) {
    declineQuestions(run.writer, stuckAskers(caller, agents));
    await waits.until(span, () => isOver() || stuckAskers(caller, agents).length > 0);
  }
  return {
    text: agents.map((agent) => newsOf(attempt, agent, span, form)).join("\n\n"),
    isError: agents.every(({ ended }) => ended && ended.status !== "succeeded"),
  };
}

function newsOf({ agent: caller, run, waits }: Attempt, agent: AgentState, span: string, form: Form): string {
  const news = caller.inbox.flatMap((letter) =>
    "ended" in letter && letter.ended.agent === agent.id && waits.take(span, letter.id)
      ? reportOf(run, letter.ended, form)
      : [],
  );
  if (!agent.ended) {
    news.push(`Agent ${agent.id} goes on in the background: ${whyWaitEnded(caller)}.`);
  } else if (agent.reportsTo !== caller) {
    news.push(reportOf(run, agent.ended, "message"));
  } else if (news.length === 0) {
    news.push(`Agent ${agent.id} has ended (${agent.ended.status}), and you already have its report.`);
  }
  return news.join("\n\n");
}
