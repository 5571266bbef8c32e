import { describe, expect, onTestFinished, test, vi } from "vitest";
import { callsOf, textOf } from "../../../protocol/conversation.ts";
import { API_NAMES, call, cutOff, fault, httpError, reasoning, usage } from "../../support/model.ts";
import { scripted, toolCall, turn, user } from "./asking.ts";

const ls = { name: "ls", description: "Lists", parameters: { type: "object", properties: {} } };
const historyIn = ({ body }) => body.messages ?? body.input;

describe.each(API_NAMES)("%s", (api) => {
  test("streams reasoning, text and parallel calls, and counts their tokens", async () => {
    const tokens = { input: 900, cachedInput: 600, cacheWrite: 0, output: 42 };
    const calls = [call("ls", { path: "é 🐣" }), call("read", { path: "b" })];
    const { ask } = await scripted(api, [reasoning("Hm."), "Let me look.", ...calls, usage(tokens)]);
    let streamed = "";
    const outcome = await ask({ tools: [ls], onContent: (text) => (streamed += text) });

    expect(outcome).toMatchObject({ tokens, responseModel: "model", reply: { model: "local/model" } });
    expect(outcome.reply.parts).toMatchObject([
      { type: "reasoning", text: "Hm." },
      { type: "text", text: "Let me look." },
      ...calls.map(({ tool, args }) => ({ type: "call", name: tool, args })),
    ]);
    expect(streamed).toBe("Hm.Let me look.");
  });

  test("gives reasoning back to the model that wrote it, and to no other", async () => {
    const { ask, requests } = await scripted(api, [reasoning("A private thought."), call("ls")], "Done");
    const { parts } = (await ask()).reply;
    expect(JSON.stringify(parts).split("A private thought.")).toHaveLength(2);

    for (const author of ["local/model", "other/model"]) {
      expect((await ask({ conversation: [user("Go"), turn(parts, undefined, author)] })).failure).toBeUndefined();
      expect(JSON.stringify(requests.at(-1).body).includes("A private thought.")).toBe(author === "local/model");
    }
  });

  test("begins each request with the one before it", async () => {
    const { ask, requests } = await scripted(api, "Done");
    const conversation = [user("Go"), turn([toolCall("odd id/1")]), turn([toolCall("b")])];
    for (const length of [2, 3]) await ask({ tools: [ls], conversation: conversation.slice(0, length) });
    const [first, second] = requests.map((request) => JSON.stringify([request.body.tools, historyIn(request)]));
    expect(second.slice(0, first.length - 2)).toBe(first.slice(0, -2));
  });

  test.each([
    ["two user messages", [user("More")]],
    ["a user message after results", [turn([toolCall("a")]), user("More")]],
    [
      "blank texts",
      [user(" "), turn([{ type: "text", text: "\n" }]), turn([{ type: "text", text: "" }, toolCall("a")])],
    ],
    ["an empty error", [turn([toolCall("a")], { text: "", isError: true })]],
    [
      "ids that the API does not allow",
      [turn(["x".repeat(90), "x".repeat(91), "fn.ls:0", "é"].map((id) => toolCall(id)))],
    ],
    ["a call with no name", [turn([toolCall("a", { name: "" })])]],
    ["the model's own words last", [turn([{ type: "text", text: "So" }])]],
  ])("sends a conversation with %s", async (_, entries) => {
    const { ask } = await scripted(api, "Done");
    const { reply, failure } = await ask({ conversation: [user("Go"), ...entries] });
    expect(failure).toBeUndefined();
    expect(textOf(reply)).toBe("Done");
  });

  test("replaces half a surrogate pair, but not a text that spells one out", async () => {
    const { ask, requests } = await scripted(api, "Done");
    const half = turn([toolCall("a", { args: { path: "1\ud83d" } })], { text: "2\udc00 \\ud83d 🐣" });
    await ask({ conversation: [user("Go"), half] });
    const sent = JSON.stringify(requests[0].body);
    expect(sent).toContain("1\ufffd");
    expect(sent).toContain("2\ufffd \\\\ud83d 🐣");
  });

  test("sends a result's images as images, but for those that the API would refuse", async () => {
    const { ask, requests } = await scripted(api, "Done");
    const images = [
      { mimeType: "image/png", data: "UE5H" },
      { mimeType: "image/bmp", data: "Qk1Q" },
    ];
    await ask({ conversation: [user("Go"), turn([toolCall("a"), toolCall("b")], { text: "", images }), user("More")] });
    const sent = JSON.stringify(requests[0].body);
    const form = {
      anthropic: '{"type":"image","source":{"type":"base64","media_type":"image/png","data":"UE5H"}}',
      "openai-responses": '{"type":"input_image","image_url":"data:image/png;base64,UE5H"}',
      "openai-chat": '{"type":"image_url","image_url":{"url":"data:image/png;base64,UE5H"}}',
    };
    expect(sent.split(form[api])).toHaveLength(3);
    expect(sent).not.toContain("Qk1Q");
    expect(sent).toContain("An image was left out");
  });

  test("sends tools and effort only when there are any", async () => {
    const { ask, requests } = await scripted(api, "Done");
    await ask();
    await ask({ tools: [ls], effort: "high" });
    const effort = {
      anthropic: { thinking: { type: "adaptive" }, output_config: { effort: "high" } },
      "openai-responses": { reasoning: { effort: "high" } },
      "openai-chat": { reasoning_effort: "high" },
    };
    for (const key of ["tools", ...Object.keys(effort[api])]) expect(requests[0].body).not.toHaveProperty(key);
    expect(requests[1].body).toMatchObject({ ...effort[api], tools: [{}] });
  });

  test("marks a reply that was cut off, and keeps its whole calls", async () => {
    const { ask } = await scripted(api, ["Half", call("ls", { path: "." }), cutOff]);
    const { reply } = await ask();
    expect(reply.cutOff).toBe(true);
    expect(callsOf(reply).map(({ args, fault }) => [args, fault])).toEqual([[{ path: "." }, undefined]]);
  });

  test.each([
    ["a clean close", "network", ["Half", fault("end")]],
    ["a reset", "network", ["Half", fault("reset")]],
    ["half an event", "network", ["Half", fault("truncate")]],
    ["an error in the stream", "server", ["Half", fault("error")]],
    ["only reasoning", "empty", [reasoning("Hm."), " "]],
    ["a 503", "server", httpError(503)],
    ["a 400", "bad_request", httpError(400)],
  ])("%s is a failure of the kind %s, after one request", async (_, cause, reply) => {
    const { ask, requests } = await scripted(api, reply);
    expect((await ask()).failure.cause).toBe(cause);
    expect(requests).toHaveLength(1);
  });

  test.each([
    ["silent", { silenceMs: 50 }, "nothing"],
    ["stall", { silenceMs: 50 }, "nothing"],
    ["pings", { progressMs: 100 }, "no content"],
  ])("a server that does %s is a stall", async (kind, limits, words) => {
    const { ask } = await scripted(api, ["Half", fault(kind)]);
    expect((await ask(limits)).failure).toEqual({ cause: "stall", message: expect.stringContaining(words) });
  });

  test("passes on a rate limit's words and delay", async () => {
    const { ask } = await scripted(api, httpError(429, "Slow down", { headers: { "retry-after": "7" } }));
    expect((await ask()).failure).toEqual({ cause: "rate_limit", message: "429 Slow down", retryAfterMs: 7000 });
  });

  test("keeps a failure's message short, and the key out of it", async () => {
    const { ask, requests } = await scripted(api, httpError(401, `Wrong key sk-123456789. ${"No. ".repeat(5000)}`));
    const { failure } = await ask({ model: { apiKey: "sk-123456789" } });
    expect(JSON.stringify(requests[0].headers)).toContain("sk-123456789");
    expect(failure).toMatchObject({ cause: "auth", message: expect.stringMatching(/^401 Wrong key \[key\]/) });
    expect(failure.message.length).toBeLessThanOrEqual(1000);
  });

  test("sends the model's own headers and nothing from the SDKs' variables, and logs nothing", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"])
      vi.stubEnv(name, "private");
    for (const name of ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]) vi.stubEnv(name, "private");
    for (const sdk of ["OPENAI", "ANTHROPIC"])
      vi.stubEnv(`${sdk}_CUSTOM_HEADERS`, "x-gateway: private").stubEnv(`${sdk}_LOG`, "debug");
    const logs = ["debug", "info", "warn", "error"].map((level) => vi.spyOn(console, level));
    const { ask, requests } = await scripted(api, "Done");
    await ask();
    await ask({ model: { apiKey: "key", headers: { "x-gateway": "own" } } });
    expect(JSON.stringify(requests[0].headers)).not.toContain("private");
    expect(requests[0].headers).not.toHaveProperty("authorization");
    expect(requests[1].headers).toMatchObject({ "x-gateway": "own", authorization: "Bearer key" });
    for (const log of logs) expect(log).not.toHaveBeenCalled();
  });
});
