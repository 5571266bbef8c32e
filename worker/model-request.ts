import { callsOf, type Reply } from "../protocol/conversation.ts";
import type { ModelGrant, ModelOutcome } from "../protocol/supervision.ts";
import type { Tokens } from "../protocol/usage.ts";
import { BYTES_A_TOKEN } from "./context.ts";
import { askModel } from "./models/ask.ts";
import { hasExtras, hasImages, withoutExtras, withoutImages, withoutUnbound } from "./models/extras.ts";
import type { PromptCounts } from "./models/prompt-count.ts";
import type { ModelRequest } from "./models/request.ts";
import type { Prefix } from "./prefix.ts";
import type { Refreshes } from "./refresh.ts";
import type { Supervisor } from "./supervisor.ts";

type Prompt = Pick<ModelRequest, "ownSystem" | "conversation"> & { prefix: Prefix };

interface RequestOptions {
  purpose: "reply" | "summary";
  model?: string;
  estimate: number;
  grant?: ModelGrant;
  counts: PromptCounts;
  refreshes?: Refreshes;
  /** It does not wait for the record, so that the start of a reply's first calls shares its message and its write. */
  onReply?(reply: Reply, tokens?: Tokens): Promise<void>;
}

/** One model request, from its grant to its record. Once a reply is recorded, its calls have the ids that the journal gave them. */
export async function requestReply(
  supervisor: Supervisor,
  { prefix, ...prompt }: Prompt,
  { grant: given, counts, refreshes, onReply, ...wanted }: RequestOptions,
): Promise<ModelOutcome> {
  const { span, ...grant } = given ?? (await supervisor.rpc("startModel", wanted));
  const { system, tools, digest: binding } = prefix;
  let conversation = withoutUnbound(prompt.conversation, binding);
  if (grant.model.takesImages === false) conversation = withoutImages(conversation);
  if (grant.withoutExtras) conversation = withoutExtras(conversation);

  let streamed = 0;
  const request: ModelRequest = {
    system,
    tools,
    ...prompt,
    ...grant,
    conversation,
    signal: supervisor.interruptionOf(span),
    onContent: (text) => {
      streamed += text.length || BYTES_A_TOKEN; // The pieces of a call's arguments come without their text.
      supervisor.stream(span, text);
    },
    queueMoved: () => supervisor.rpc("queueMoved", { span }),
  };
  const outcome = withVerdict(await askModel(request), request, counts, binding);
  if (outcome.reply) Object.assign(outcome.reply, { binding, withoutExtras: grant.withoutExtras });
  supervisor.endSpan(span);
  if (outcome.tokens) refreshes?.keepWarm(span, request, outcome.tokens);
  if (outcome.failure && request.signal?.aborted) {
    await supervisor.rpc("dropModel", { span, streamed });
    return outcome;
  }
  const { reply, tokens } = outcome;
  const recorded = supervisor.rpc("endModel", { span, streamed, ...outcome }).then((ids) => {
    for (const [index, call] of callsOf(reply ?? { parts: [] }).entries()) call.id = ids[index] ?? call.id;
  });
  await Promise.all([recorded, reply && onReply?.(reply, tokens)]);
  return outcome;
}

/** Adds what only the request can tell about its outcome. */
function withVerdict(
  outcome: ModelOutcome,
  request: ModelRequest,
  counts: PromptCounts,
  binding: string,
): ModelOutcome {
  const { tokens, failure } = outcome;
  const { conversation } = request;
  const cut = tokens && (!failure || failure.cause === "empty") && counts.check(request, binding, tokens.input);
  if (cut) return { ...outcome, reply: undefined, failure: cut };
  if (failure?.cause !== "bad_request") return outcome;
  const detail = failure.detail === "images" && !hasImages(conversation) ? undefined : failure.detail;
  return {
    ...outcome,
    reply: undefined,
    failure: { ...failure, detail, hadExtras: hasExtras(conversation) || undefined },
  };
}
