import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { callsOf } from "../../../protocol/conversation.ts";
import { askModel } from "../../../worker/models/ask.ts";
import { startModel } from "../../support/model.ts";

export const user = (text) => ({ role: "user", from: "task", text });
export const toolCall = (id, fields = {}) => ({ type: "call", id, name: "ls", args: {}, ...fields });

/** A past reply of the model that `asker` asks, with a result for each of its calls. */
export const turn = (parts, result = { text: "a result" }, model = "local/model") => ({
  role: "assistant",
  model,
  parts,
  results: Object.fromEntries(callsOf({ parts }).map(({ id }) => [id, result])),
});

export const asker =
  (api, baseUrl) =>
  ({ model, ...request } = {}) =>
    askModel({
      model: { name: "local/model", provider: "local", id: "model", api, baseUrl, contextWindow: 200_000, ...model },
      system: "Be brief.",
      conversation: [user("Go")],
      tools: [],
      silenceMs: null,
      progressMs: null,
      onContent() {},
      ...request,
    });

/** The scripted model, which refuses what the real APIs refuse. It gives one reply a request; the last repeats. */
export async function scripted(api, ...replies) {
  const model = await startModel({ Go: () => replies[model.requests.length - 1] ?? replies.at(-1) });
  onTestFinished(model.close);
  return { ask: asker(api, model.provider(api).baseUrl), requests: model.requests };
}

/** A server that does just what `respond` does. */
export async function serve(respond, { api = "openai-chat", server = createServer() } = {}) {
  const requests = [];
  server.on("request", async (incoming, response) => {
    const { url, headers, socket } = incoming;
    const closed = new Promise((resolve) => response.once("close", resolve));
    requests.push({ url, headers, socket, closed, body: await json(incoming) });
    respond(response, requests.length - 1);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  const { port } = server.address();
  const url = `http://127.0.0.1:${port}`;
  return { server, port, url, requests, close, ask: asker(api, url) };
}

export const streaming = (api, ...events) => serve((response) => response.end(frames(...events)), { api });

export const frames = (...events) =>
  events
    .map((event) =>
      typeof event === "string"
        ? event
        : `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
    )
    .join("");

export const DONE = "data: [DONE]\n\n";
export const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
export const HELLO = frames(chunk({ content: "Hello" }, "stop"), DONE);
