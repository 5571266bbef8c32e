import { classifyThrown } from "../../protocol/classify.ts";
import { clipLine } from "../../protocol/clip.ts";
import { textOf } from "../../protocol/conversation.ts";
import { Failed, type Failure } from "../../protocol/failure.ts";
import type { ModelOutcome } from "../../protocol/supervision.ts";
import { Draft } from "./draft.ts";
import { Exchange } from "./exchange.ts";
import type { AskModel, ModelApi, ModelRequest } from "./model-api.ts";

const LONGEST_MESSAGE = 1000;
/** Anything shorter is a stand-in for a key, such as "ollama", and may well be a word of the message. */
const SHORTEST_KEY = 8;

const APIS = {
  anthropic: () => import("./anthropic.ts"),
  "openai-chat": () => import("./openai-chat.ts"),
  "openai-responses": () => import("./openai-responses.ts"),
} satisfies Record<string, () => Promise<{ ask: ModelApi }>>;

export const askModel: AskModel = async (request) => {
  const exchange = new Exchange(request);
  const draft = new Draft((text) => {
    exchange.progressed();
    request.onContent(text);
  });
  let outcome: ModelOutcome;
  try {
    const api = await APIS[request.model.api]();
    await api.ask(request, draft, exchange);
    outcome = draft.ending ? replyOf(request, draft) : { failure: exchange.whyUnfinished() };
  } catch (error) {
    outcome = { failure: exchange.failure ?? classifyThrown(error) ?? exchange.whyUnreadable(error) };
  }
  exchange.close({ reusable: draft.ending !== undefined });
  if (outcome.failure) outcome = { failure: presentable(outcome.failure, request.model.apiKey) };
  return { ...outcome, tokens: draft.tokens, responseModel: draft.responseModel, finishReason: draft.finishReason };
};

function replyOf({ model }: ModelRequest, draft: Draft): ModelOutcome {
  const parts = draft.finish();
  const cutOff = draft.ending === "cut off";
  if (parts.some((part) => part.type === "call") || textOf({ parts }).trim()) {
    return { reply: { model: model.name, parts, ...(cutOff && { cutOff }) } };
  }
  // Some servers trim a prompt to fit, and then have no room left to answer.
  if (cutOff && (draft.tokens?.input ?? 0) >= 0.98 * model.contextWindow) {
    throw new Failed({
      cause: "overflow",
      message: "The prompt filled the context window, and left no room for a reply.",
    });
  }
  throw new Failed({
    cause: "empty",
    message: `The model ${cutOff ? "was cut off" : "ended its reply"} with no text and no call.`,
  });
}

/** Servers quote a wrong key back, and a failure's message is stored. */
function presentable(failure: Failure, key = ""): Failure {
  const message = key.length < SHORTEST_KEY ? failure.message : failure.message.replaceAll(key, "[key]");
  return { ...failure, message: clipLine(message, LONGEST_MESSAGE) };
}
