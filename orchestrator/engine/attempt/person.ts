import type { EventOf } from "../../../protocol/events.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import type { Attempt } from "./attempt.ts";

/** Resolves to the person's answer, or to undefined when nobody is there. A replayed call finds its request again. */
export async function askPerson(
  { run, agent, waits }: Attempt,
  { span, toolCallId }: EventOf<"tool.started">,
  kind: "approval" | "question",
  text: string,
): Promise<string | undefined> {
  const { writer } = run;
  const answer = () => agent.answers.get(`${kind} ${toolCallId}`);
  if (answer() !== undefined) return answer();

  const earlier = pendingInputsOf(writer.state, agent).find(
    (open) => open.toolCallId === toolCallId && open.kind === kind,
  );
  const request = earlier?.request ?? `r${writer.state.inputCount + 1}`;
  if (!earlier) writer.record({ type: "request.opened", agent: agent.id, request, kind, toolCallId, text });
  if (!run.interactive) writer.record({ type: "request.closed", agent: agent.id, request, kind });
  await waits.until(span, () => !writer.state.pendingInputs.has(request));
  return answer();
}
