import { once } from "node:events";
import { answerOf, playerOf } from "../../library/scripted-model/script.ts";
import { listen, startStream } from "../../library/scripted-model/server.ts";
import { anthropic } from "./apis/anthropic.ts";
import { openaiChat } from "./apis/openai-chat.ts";
import { openaiResponses } from "./apis/openai-responses.ts";
import { demand } from "./apis/wire.ts";

// The exported scripted model, widened to all three APIs and to everything that a server can do wrong.
// It needs no test runner, so benchmarks can use it too.

export { call } from "../../library/scripted-model.ts";

const apis = { anthropic, "openai-responses": openaiResponses, "openai-chat": openaiChat };
export const API_NAMES = Object.keys(apis);

const PING_INTERVAL_MS = 25;

// Each of these is a reply, or a part of one: ["Half an ans", fault("reset")].
export const reasoning = (text) => ({ reasoning: text });
/** `{ input, output, cachedInput?, cacheWrite? }`, or null for a server that gives none. */
export const usage = (counts) => ({ usage: counts });
/** The model ran into its limit on output. */
export const cutOff = { cutOff: true };
export const httpError = (status, message = "Scripted failure", { headers = {}, ...fields } = {}) => ({
  http: { status, headers, error: { type: "api_error", message, ...fields } },
});
/** `silent` sends not even headers. The others send the reply's content, and then this in place of its end. */
export const fault = (kind: "silent" | keyof typeof endings) => ({ fault: kind });
/** A step that gives each request for one turn the next of these replies, and then stays with the last. */
export const tries =
  (...replies) =>
  (request) => {
    const reply = replies[request.retries] ?? replies.at(-1);
    return typeof reply === "function" ? reply(request) : reply;
  };

const endings = {
  stall: () => {},
  pings: (response, api) => {
    const timer = setInterval(() => response.write(api.ping), PING_INTERVAL_MS);
    response.on("close", () => clearInterval(timer));
  },
  reset: (response) => response.write("\n", () => response.destroy()),
  end: (response) => response.end(),
  error: (response, api) => response.end(api.errorFrame("The server is overloaded")),
  truncate: (response, _api, closing) => response.end(closing.slice(0, 40)),
};

/** One server speaks all three APIs. `api` only chooses the one that `settings` names. */
export async function startModel(script, { api = "openai-chat" } = {}) {
  const play = playerOf(script);
  const requests = [];
  /** Why requests were refused as malformed. */
  const refusals = [];

  const server = await listen(async ({ incoming, body, response, signal }) => {
    const name = API_NAMES.find((name) => incoming.url.split("?")[0].endsWith(apis[name].path));
    try {
      demand(name, `no API is at ${incoming.url}`);
      demand(body.stream, "only streaming is served");
      apis[name].check(body);
    } catch (error) {
      refusals.push(error.message);
      throw error;
    }
    const { request, reply } = play(apis[name].read(body), signal);
    requests.push(Object.assign(request, { api: name, body, headers: incoming.headers, time: Date.now() }));
    await send(apis[name], [await reply()].flat(), request, response);
  });

  /** An entry for `providers` in the settings. */
  const provider = (api) => ({
    api,
    baseUrl: api === "anthropic" ? server.url : `${server.url}/v1`,
    contextWindow: 200_000,
    price: { input: 2, cachedInput: 0.2, cacheWrite: 2.5, output: 10 },
  });
  const settings = { model: "scripted/model", providers: { scripted: provider(api) } };
  return { ...server, provider, settings, requests, refusals, [Symbol.asyncDispose]: server.close };
}

async function send(api, parts, request, response) {
  const isSpoken = (part) => typeof part === "string" || "tool" in part;
  const { http, fault, ...changes } = Object.assign({}, ...parts.filter((part) => !isSpoken(part)));
  if (fault === "silent") return once(response, "close");
  if (http) {
    response.writeHead(http.status, { "content-type": "application/json", ...http.headers });
    return response.end(JSON.stringify(api.errorBody(http.error)));
  }
  const { opening, content, closing } = api.frames({ ...answerOf(parts.filter(isSpoken), request), ...changes });
  startStream(response).write(opening + content.join(""));
  if (fault) endings[fault](response, api, closing);
  else response.end(closing);
}
