import type { ToolResult } from "../../../protocol/conversation.ts";
import { isWait } from "../../../protocol/delegation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { checkText } from "../../../protocol/plan.ts";
import { mustStopWaiting } from "../../../state/inbox.ts";
import type { AgentState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { askPerson, DECIDE } from "../attempt/person.ts";
import { whyWaitEnded } from "../attempt/waits.ts";
import { nameOf } from "./report.ts";

// A question goes up and a wait goes down, which could close a circle. It cannot: a question ends its parent's waits,
// and a parent that has seen one and waits for its asker again has declined it.

/** The `ask` tool. Above a top-level agent there is only the person. */
export async function ask(attempt: Attempt, call: EventOf<"tool.started">): Promise<ToolResult> {
  const { agent } = attempt;
  const question = String(call.args.question);
  checkText(question, "message");
  if (call.args.to === "parent" && agent.reportsTo) return askParent(attempt, call, agent.reportsTo, question);
  const answer = await askPerson(attempt, call, { kind: "question", text: question });
  if (typeof answer === "object") return { text: answer.expired, isError: true };
  if (answer !== undefined) return { text: answer };
  return { text: agent.isInterrupted ? unanswered(agent) : `Nobody is there to answer. ${DECIDE}`, isError: true };
}

async function askParent(
  { run: { writer }, agent, waits }: Attempt,
  { span, toolCallId }: EventOf<"tool.started">,
  parent: AgentState,
  question: string,
): Promise<ToolResult> {
  const text = `${nameOf(agent)} asks you:\n${question}\n\nAnswer with \`agents\` \`send\`. If you wait for it or finish first, it has to decide by itself.`;
  if (!agent.questions.has(toolCallId))
    writer.record({ type: "message.queued", agent: parent.id, from: "child", asker: agent.id, toolCallId, text });
  const replyOf = () => agent.questions.get(toolCallId)?.reply;
  await waits.until(span, () => replyOf() || mustStopWaiting(agent));
  const reply = replyOf();
  if (!reply) return { text: unanswered(agent), isError: true };
  if (reply.from !== "parent") return { text: reply.text, isError: true };
  return {
    text: waits.take(span, reply.seq) ? reply.text : "One reply came to your questions. Another result has it.",
  };
}

const unanswered = (agent: AgentState) =>
  `You have no answer: ${whyWaitEnded(agent)}. Ask again if you still need one.`;

/** Those of these agents that wait for `parent`, which does nothing but wait for them. */
export function stuckAskers(parent: AgentState, awaited: readonly AgentState[]): AgentState[] {
  // A script stands for its own calls, one of which has come here.
  const onlyWaits = () => parent.calls.values().every((call) => isWait(call) || call.tool === "codemode");
  const isStuck = (agent: AgentState) =>
    agent.reportsTo === parent && agent.questions.values().some(({ seq, reply }) => !reply && !isUnread(parent, seq));
  const stuck = awaited.filter(isStuck);
  return stuck.length > 0 && onlyWaits() ? stuck : [];
}

const isUnread = ({ inbox }: AgentState, seq: number) => inbox.some(({ id }) => id === seq);

export function declineQuestions(writer: RunWriter, askers: AgentState[]): void {
  const text = `Your parent has seen your question, and has not answered it. ${DECIDE}`;
  for (const { id } of askers)
    writer.record({ type: "message.queued", agent: id, from: "brood", topic: "unanswered", text });
}
