import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk/unstable";

// An ACP agent that plays `script.json`: a list of steps for each prompt that it gets, counted across its processes.
// It appends what it hears to `heard.jsonl`.

const { offers = {}, prompts, legacyModels, needsLogin } = JSON.parse(readFileSync("script.json", "utf8"));
const hear = (what) => appendFileSync("heard.jsonl", `${JSON.stringify(what)}\n`);
const promptsSoFar = () =>
  existsSync("heard.jsonl") ? readFileSync("heard.jsonl", "utf8").split('{"prompt"').length - 1 : 0;
const models = (currentValue) => [
  {
    id: "model",
    name: "Model",
    category: "model",
    type: "select",
    currentValue,
    options: ["small", "large"].map((value) => ({ value, name: value })),
  },
];
const say = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
let cancellation = Promise.withResolvers();

async function play({ params: { sessionId, prompt }, client }) {
  const steps = prompts[promptsSoFar()];
  cancellation = Promise.withResolvers();
  hear({ prompt: prompt[0].text });
  for (const step of steps) {
    if (typeof step === "string") await client.notify("session/update", { sessionId, update: say(step) });
    else if (step.sessionUpdate) await client.notify("session/update", { sessionId, update: step });
    else if (step.toolCall) hear(await client.request("session/request_permission", { sessionId, ...step }));
    else if (step.writes) appendFileSync(step.writes, "");
    else if (step.sleeps) await new Promise((resolve) => setTimeout(resolve, step.sleeps));
    else if (step.stopReason) return step;
    else if (step.error) throw new RequestError(-32603, step.error);
    else if (step.signal) process.kill(process.pid, step.signal);
    else if (step.until === "cancelled")
      return cancellation.promise.then(() => ({ stopReason: step.says ?? "cancelled", usage: step.usage }));
    else while (!existsSync(step.until)) await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return { stopReason: "end_turn" };
}

agent({ name: "scripted" })
  .onRequest("initialize", () => ({
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: "@test/scripted", version: "1" },
    agentCapabilities: offers,
    authMethods: [{ id: "account", name: "Account", description: "Run sign-in" }],
  }))
  .onRequest("session/new", ({ params: { systemPrompt } }) => {
    if (needsLogin) throw RequestError.authRequired();
    if (legacyModels) return { sessionId: "legacy", models: legacyModels };
    if (systemPrompt) hear({ system: systemPrompt.content[0].text });
    return { sessionId: `session-${process.pid}`, configOptions: models("small") };
  })
  .onRequest("session/load", async ({ params: { sessionId }, client }) => {
    hear({ loaded: sessionId });
    await client.notify("session/update", { sessionId, update: say("A replay of the past. ") });
    return { configOptions: models("small") };
  })
  .onRequest("session/resume", ({ params: { sessionId } }) => void hear({ loaded: sessionId }))
  .onRequest("session/set_config_option", ({ params: { value } }) => {
    if (value !== "large") throw new RequestError(-32602, "Unknown model");
    return { configOptions: models(value) };
  })
  .onRequest(
    "session/set_model",
    (params) => params,
    ({ params }) => void hear({ model: params.modelId }),
  )
  .onRequest("session/prompt", play)
  .onNotification("session/cancel", () => {
    hear({ cancelled: true });
    cancellation.resolve();
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
