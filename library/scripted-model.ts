import { setTimeout as sleep } from "node:timers/promises";
import { openaiChat } from "./scripted-model/openai-chat.ts";
import { answerOf, type Call, type ModelRequest, playerOf, type ScriptOf } from "./scripted-model/script.ts";
import { listen, startStream } from "./scripted-model/server.ts";

export type { Call, ModelRequest };

/** One reply: text, a call, or several of them, whose calls take effect in order. A reply with no call ends the agent. */
export type Reply = string | Call | (string | Call)[];

export type Script = ScriptOf<Reply>;

export interface ScriptedModel extends AsyncDisposable {
  /** Settings that make this the model of every agent: pass them to `start`. */
  settings: {
    model: string;
    providers: { scripted: { api: "openai-chat"; baseUrl: string; contextWindow: number } };
  };
  /** The latest 1,000 requests, oldest first. */
  requests: ModelRequest[];
  close(): Promise<void>;
}

const KEPT_REQUESTS = 1000;

/**
 * Serves a script as a model on loopback, so that agents and workflows can be tested with no key. All else is real:
 * workers start and tools run. A request that the script cannot answer fails its agent, with the reason.
 *
 * @example
 * await using model = await scriptedModel({
 *   "Count the files": [call("delegate", { task: "List them" }), ({ results }) => `It said: ${results[0]}`],
 *   "List them": [call("ls"), "There are two."],
 * });
 * const run = await start({ task: "Count the files", settings: model.settings });
 *
 * @param options.wordDelayMs How long each word of a reply takes to arrive. Default 0.
 */
export async function scriptedModel(script: Script, options: { wordDelayMs?: number } = {}): Promise<ScriptedModel> {
  const play = playerOf(script);
  const requests: ModelRequest[] = [];

  const server = await listen(async ({ body, response, signal }) => {
    const { request, reply } = play(openaiChat.read(body), signal);
    if (requests.push(request) > KEPT_REQUESTS) requests.shift();
    const { opening, content, closing } = openaiChat.frames(answerOf(await reply(), request));
    startStream(response).write(opening);
    for (const frame of content) {
      if (options.wordDelayMs) await sleep(options.wordDelayMs, undefined, { signal });
      response.write(frame);
    }
    response.end(closing);
  });

  return {
    settings: {
      model: "scripted/model",
      providers: { scripted: { api: "openai-chat", baseUrl: `${server.url}/v1`, contextWindow: 200_000 } },
    },
    requests,
    close: server.close,
    [Symbol.asyncDispose]: server.close,
  };
}

/** A call of a tool, for a reply. */
export function call(tool: string, args: Call["args"] = {}): Call {
  return { tool, args };
}
