import { callsOf } from "../protocol/conversation.ts";
import type { Leave, ModelOutcome } from "../protocol/supervision.ts";
import { BYTES_A_TOKEN } from "./context.ts";
import { askModel } from "./models/ask.ts";
import type { ModelRequest } from "./models/model-api.ts";
import type { Supervisor } from "./supervisor.ts";

/** One model request, from leave to record. A reply comes back with the call ids that the journal gave it. */
export async function requestReply(
  supervisor: Supervisor,
  request: Pick<ModelRequest, "system" | "conversation" | "tools" | "effort">,
  { leave, ...leaveFor }: { purpose: "reply" | "summary"; model?: string; estimate: number; leave?: Leave },
): Promise<ModelOutcome> {
  const { span, model, silenceMs, progressMs } = leave ?? (await supervisor.request("startModel", leaveFor));
  let streamed = 0;
  const outcome = await askModel({
    ...request,
    model,
    silenceMs,
    progressMs,
    onContent: (text) => {
      streamed += text.length || BYTES_A_TOKEN; // The pieces of a call's arguments come without their text.
      supervisor.stream(span, text);
    },
  });
  supervisor.endStream(span);
  const ids = await supervisor.request("endModel", { span, streamed, ...outcome });
  for (const [index, call] of callsOf(outcome.reply ?? { parts: [] }).entries()) call.id = ids[index] ?? call.id;
  return outcome;
}
