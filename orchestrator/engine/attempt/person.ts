import type { EventOf } from "../../../protocol/events.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import type { Attempt } from "./attempt.ts";

/**
 * Resolves to the person's answer, or to undefined when nobody is there or the agent is interrupted. A replayed call
 * finds its request again.
 */
export async function askPerson(
  { run, agent, waits }: Attempt,
  { span, toolCallId }: EventOf<"tool.started">,
  { kind, text, rules }: Pick<EventOf<"request.opened">, "kind" | "text" | "rules">,
): Promise<string | undefined> {
  const { writer } = run;
  const { state } = writer;
  const given = () => agent.answers.get(`${kind} ${toolCallId}`);
  const standing = () => (writer.redact(rules)?.every((rule) => state.liftedRules.has(rule)) ? "allow" : undefined);
  const earlier = pendingInputsOf(state, agent).find((open) => open.toolCallId === toolCallId && open.kind === kind);
  if (given() !== undefined || (!earlier && standing())) return given() ?? standing();

  const request = earlier?.request ?? `r${state.inputCount + 1}`;
  if (!earlier) writer.record({ type: "request.opened", agent: agent.id, request, kind, toolCallId, text, rules });
  const isClosed = () => !state.pendingInputs.has(request);
  if (run.interactive) await waits.until(span, () => isClosed() || standing() || agent.isInterrupted);
  if (!isClosed()) writer.record({ type: "request.closed", agent: agent.id, request, kind, answer: standing() });
  return given();
}
