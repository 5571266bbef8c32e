import ms from "ms";
import type { EventOf } from "../../../protocol/events.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import { subjectOf } from "../../../state/fold-agent.ts";
import { clipLine } from "../../../system/text/clip.ts";
import type { Attempt } from "./attempt.ts";

export const DECIDE = "Decide by yourself, and say in your answer what you assumed.";
const MAX_QUOTED_CHARACTERS = 200;

/** In a worker it becomes the call's result. */
export class ApprovalExpired extends Error {}

const haveAsked = new WeakSet<EventOf<"tool.started">>();

/**
 * Resolves to the person's answer, to `expired` with words for the model when time has run out, or to undefined when
 * nobody is there or the agent is interrupted. A replayed call finds its request again.
 */
export async function askPerson(
  { run, agent, definition, waits }: Attempt,
  call: EventOf<"tool.started">,
  { kind, text, rules }: Pick<EventOf<"request.opened">, "kind" | "text" | "rules">,
): Promise<string | { expired: string } | undefined> {
  const { writer } = run;
  const { state } = writer;
  const asked = { kind, toolCallId: call.toolCallId, text, isFurther: haveAsked.has(call) || undefined };
  haveAsked.add(call);
  const subject = subjectOf(writer.redact(asked));
  const given = () => {
    const answer = agent.answers.get(subject);
    return typeof answer === "object" ? { expired: describeExpiry(kind, answer.timedOutMs) } : answer;
  };
  const isLifted = (rule: string) => state.liftedRules.has(rule) || run.share?.common.liftedRules.includes(rule);
  const standing = () => (writer.redact(rules)?.every(isLifted) ? "allow" : undefined);
  const earlier = pendingInputsOf(state, agent).find((open) => subjectOf(open) === subject);
  if (given() !== undefined || (!earlier && standing())) return given() ?? standing();

  // Each slice of a batch counts for itself, and a task is in one slice.
  const request = earlier?.request ?? `r${run.share ? `${Number.parseInt(agent.id, 10)}-` : ""}${state.inputCount + 1}`;
  if (!earlier) writer.record({ type: "request.opened", agent: agent.id, request, ...asked, rules });
  const isClosed = () => !state.pendingInputs.has(request);
  if (run.interactive) await waits.until(call.span, () => isClosed() || standing() || agent.isInterrupted);
  if (!isClosed()) writer.record({ type: "request.closed", agent: agent.id, request, kind, answer: standing() });
  const answer = given();
  // Another runtime's protocol has no room for a reason, and its model would take this for a person's no.
  if (typeof answer === "object" && definition.runtime) {
    const told = `About your request "${clipLine(text, MAX_QUOTED_CHARACTERS)}": ${answer.expired}`;
    writer.record({ type: "message.queued", agent: agent.id, from: "brood", topic: "expired", text: told });
  }
  return answer;
}

function describeExpiry(kind: "approval" | "question", limitMs: number): string {
  const within = `Nobody answered within ${ms(limitMs, { long: true })}`;
  return kind === "question"
    ? `${within}. ${DECIDE}`
    : `This call needs a person's approval. ${within}, so it did not run. Time ran out: no person has refused it. Go on without it if you can, and say so in your answer.`;
}
