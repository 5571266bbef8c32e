import { textOf } from "../../protocol/conversation.ts";
import { Failed, type Failure } from "../../protocol/failure.ts";
import type { ModelOutcome } from "../../protocol/supervision.ts";
import type { Tokens } from "../../protocol/usage.ts";
import { clipLine } from "../../system/text/clip.ts";
import { isCallAsText } from "./call-as-text.ts";
import { ReplyDraft } from "./draft.ts";
import { Exchange } from "./exchange.ts";
import type { ModelApi } from "./model-api.ts";
import type { AskModel, ModelRequest } from "./request.ts";
import { withThoughtsApart } from "./think-tags.ts";

const MAX_MESSAGE_CHARACTERS = 1000;
/** Anything shorter is a stand-in for a key, such as "ollama", and may well be a word of the message. */
const MIN_KEY = 8;

const APIS = {
  anthropic: () => import("./anthropic.ts"),
  "openai-chat": () => import("./openai-chat.ts"),
  "openai-responses": () => import("./openai-responses.ts"),
  ollama: () => import("./ollama.ts"),
} satisfies Record<string, () => Promise<{ ask: ModelApi }>>;
/** An `import` looks its file up anew each time. */
const loaded: Partial<Record<keyof typeof APIS, { ask: ModelApi }>> = {};

export const askModel: AskModel = async (request) => {
  const exchange = new Exchange(request);
  const draft = new ReplyDraft((text) => {
    exchange.progressed();
    request.onContent(text);
  });
  let outcome: ModelOutcome;
  try {
    const { api } = request.model;
    loaded[api] ??= await APIS[api]();
    await loaded[api].ask(request, draft, exchange);
    outcome = draft.ending ? replyOf(request, draft) : { failure: exchange.whyUnfinished() };
  } catch (error) {
    outcome = {
      failure: exchange.failure ?? (error instanceof Failed ? error.failure : exchange.whyUnreadable(error)),
    };
  }
  exchange.close({ reusable: draft.ending !== undefined });
  if (outcome.failure) outcome = { failure: presentable(outcome.failure, request.model.apiKey) };
  const { tokens, cost, responseModel, finishReason } = draft;
  return { ...outcome, tokens: tokens && believable(tokens), cost, responseModel, finishReason };
};

function replyOf({ model, tools, conversation }: ModelRequest, draft: ReplyDraft): ModelOutcome {
  const cutOff = draft.ending === "cut off";
  const continues = conversation.findLast((entry) => entry.role === "assistant")?.cutOff;
  const parts = withThoughtsApart(draft.finish(), { cutOff, mayLackOpening: !model.isHosted && !continues });
  const reply = { model: model.name, parts, ...(cutOff && { cutOff }) };
  if (parts.some((part) => part.type === "call")) return { reply };
  const text = textOf(reply);
  const names = tools.map(({ name }) => name);
  if (text.trim()) return { reply: isCallAsText(text, names) ? { ...reply, callAsText: true } : reply };
  // Some servers trim a prompt to fit, and then have no room left to answer.
  const { input = 0, output = 0 } = draft.tokens ?? {};
  if (cutOff && input > output && input + output >= 0.98 * model.contextWindow) {
    throw new Failed({
      cause: "overflow",
      message: "The prompt filled the context window, and left no room for a reply.",
    });
  }
  const followsResult = conversation.at(-1)?.role === "assistant";
  throw new Failed(
    cutOff
      ? { cause: "empty", detail: "thinking", message: "The model was cut off with no text and no call." }
      : {
          cause: "empty",
          detail: followsResult ? "after_result" : undefined,
          message: "The model ended its reply with no text and no call.",
        },
  );
}

/** A count such as -1 would lower what the run has spent, and has no price. */
function believable({ input, cachedInput, cacheWrite, output }: Tokens): Tokens {
  const count = (given: number) => (given > 0 ? Number(given) : 0);
  return { input: count(input), cachedInput: count(cachedInput), cacheWrite: count(cacheWrite), output: count(output) };
}

/** Servers quote a wrong key back, and a failure's message is stored. */
function presentable(failure: Failure, key = ""): Failure {
  const message = key.length < MIN_KEY ? failure.message : failure.message.replaceAll(key, "[key]");
  return { ...failure, message: clipLine(message, MAX_MESSAGE_CHARACTERS) };
}
