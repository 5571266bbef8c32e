import type { EventOf } from "../../../protocol/events.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import { subjectOf } from "../../../state/fold-agent.ts";
import type { Attempt } from "./attempt.ts";

const haveAsked = new WeakSet<EventOf<"tool.started">>();

/**
 * Resolves to the person's answer, or to undefined when nobody is there or the agent is interrupted. A replayed call
 * finds its request again.
 */
export async function askPerson(
  { run, agent, waits }: Attempt,
  call: EventOf<"tool.started">,
  { kind, text, rules }: Pick<EventOf<"request.opened">, "kind" | "text" | "rules">,
): Promise<string | undefined> {
  const { writer } = run;
  const { state } = writer;
  const asked = { kind, toolCallId: call.toolCallId, text, isFurther: haveAsked.has(call) || undefined };
  haveAsked.add(call);
  const subject = subjectOf(writer.redact(asked));
  const given = () => agent.answers.get(subject);
  const standing = () => (writer.redact(rules)?.every((rule) => state.liftedRules.has(rule)) ? "allow" : undefined);
  const earlier = pendingInputsOf(state, agent).find((open) => subjectOf(open) === subject);
  if (given() !== undefined || (!earlier && standing())) return given() ?? standing();

  const request = earlier?.request ?? `r${state.inputCount + 1}`;
  if (!earlier) writer.record({ type: "request.opened", agent: agent.id, request, ...asked, rules });
  const isClosed = () => !state.pendingInputs.has(request);
  if (run.interactive) await waits.until(call.span, () => isClosed() || standing() || agent.isInterrupted);
  if (!isClosed()) writer.record({ type: "request.closed", agent: agent.id, request, kind, answer: standing() });
  return given();
}
