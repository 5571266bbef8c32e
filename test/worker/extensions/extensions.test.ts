import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startCollector } from "../../support/collector.ts";
import { only } from "../../support/journal.ts";
import { call, httpError } from "../../support/model.ts";
import { createWorld, ROOT } from "../../support/world.ts";
import { extended, PNG } from "./extended.ts";

const bash = (command) => call("bash", { command });
const warningsOf = (events) => only(events, "warning").map(({ message }) => message);

describe("loading", () => {
  const hello = readFileSync(
    join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions/hello.ts"),
    "utf8",
  );
  const ours = hello.replace("@earendil-works/pi-ai", "typebox").replace("@earendil-works/pi-coding-agent", "brood");

  test("Pi's tool works with its imports changed or not, beside JavaScript, in a child too", async () => {
    const names = ["hello", "hallo", "plain"];
    const world = await createWorld(
      {
        Go: [call("delegate", { task: "Greet" }), "done"],
        Greet: [names.map((name) => call(name, { name: "Ada" })), "done"],
      },
      {
        files: {
          "pi.ts": hello,
          "ours.ts": ours.replace('name: "hello"', 'name: "hallo"'),
          "plain.mjs": `import { Type } from "typebox";
            export default (brood) => brood.registerTool({ name: "plain", description: "", parameters: Type.Object({}),
              execute: (id, args, signal, update, { agent }) => ({ content: [{ type: "text", text: agent }] }) });`,
          "config.yaml": "extensions: [pi.ts, ours.ts, plain.mjs]",
        },
      },
    );
    await world.run("Go", "--config", "config.yaml");
    expect(world.model.requests[2].results).toEqual(["Hello, Ada!", "Hello, Ada!", "1.1"]);
  });

  test.for([
    ['import "@made-up/sdk"; export default () => {}', "@made-up/sdk"],
    ["export const tools = []", "default export is not a function"],
    ["export default (brood) => { brood.on('tool_cal', () => {}) }", "The hooks are: tool_call"],
    ["process.exit(7)", "exited with status 7"],
  ])("%s stops the run before it starts, and the real shape is shown", async ([code, reason]) => {
    const world = await createWorld([], { files: { "bad.ts": code, "config.yaml": "extensions: [bad.ts]" } });
    const { status, stderr } = await world.brood("run", "Go", "--config", "config.yaml");
    expect(status).toBe(2);
    for (const part of [join(world.cwd, "bad.ts"), reason, "brood.registerTool({"]) expect(stderr).toContain(part);
    expect([world.model.requests, world.leftovers()]).toEqual([[], []]);
  });

  test("doctor finds one that does not load", async () => {
    const world = await extended([], 'brood.registerThing("x");');
    const { status, stdout } = await world.brood("doctor");
    expect([status, stdout]).toEqual([1, expect.stringContaining("brood.registerThing is not a function")]);
  });
});

describe("tools", () => {
  test("prints, late throws and timers spoil nothing, and a tool that fails or hangs is an error", async () => {
    const world = await extended(
      [["noisy", "throws", "shapeless", "hangs"].map((name) => call(name, {})), "done"],
      `tool("noisy", async () => {
        console.log("stray"); console.error("stray");
        setInterval(() => {}, 1000);
        setTimeout(() => { throw new Error("late throw") });
        Promise.reject(new Error("late rejection"));
        return text("fine");
      });
      tool("throws", () => { throw new Error("no luck") });
      tool("shapeless", () => ({ result: 1 }));
      tool("hangs", (id, args, signal) => new Promise((_, reject) => signal.addEventListener("abort", reject)));`,
      { settings: { timeouts: { tool: "1s" } } },
    );
    const { events, outcome } = await world.run("Go");
    expect(world.model.requests[1].results).toEqual([
      "fine",
      expect.stringContaining("no luck"),
      expect.stringContaining('content: [{ type: "text"'),
      expect.stringContaining("timed out after 1s"),
    ]);
    expect([outcome.result, only(events, "recovery")]).toEqual(["done", []]);
    expect(warningsOf(events).join()).toMatch(/late rejection.*late throw/);
  });

  test("after a crash only a replaySafe tool runs again", async () => {
    const world = await extended(
      [[call("safe", {}), call("unsafe", {})], "done"],
      `const crashOnce = (name) => async () => {
        if (fs.existsSync(name)) return text("second time");
        fs.writeFileSync(name, "");
        process.exit(1);
      };
      tool("unsafe", crashOnce("first"));
      tool("safe", crashOnce("second"), { replaySafe: true });`,
    );
    await world.run("Go");
    expect(world.model.requests[1].results).toEqual(["second time", expect.stringContaining("outcome is unknown")]);
  });

  test("an image reaches the model under its real type", async () => {
    const world = await extended(
      [call("draw", {}), "done"],
      `tool("draw", () => ({ content: [{ type: "image", data: "${PNG}", mimeType: "image/jpeg" }] }));`,
      { api: "anthropic" },
    );
    await world.run("Go");
    expect(JSON.stringify(world.model.requests[1].body)).toContain(`"media_type":"image/png","data":"${PNG}"`);
  });

  test("a span that a tool makes nests under its call, and no agent inherits another's worker", async () => {
    const collector = await startCollector();
    const world = await extended(
      {
        Go: [call("delegate", { task: "Work" }), call("delegate", { task: "Work" }), "done"],
        Work: [call("traced", {}), "done"],
      },
      `tool("traced", async () => {
        await new Promise((resolve) => setImmediate(resolve));
        trace.getTracer("mine").startSpan("inside").end();
        return text("ok");
      });`,
      { env: collector.env },
    );
    const { events } = await world.run("Go");
    const calls = only(events, "tool.started", { tool: "traced" });
    expect(collector.named("inside")).toMatchObject(
      calls.map(({ span }) => ({
        traceId: events[0].traceId,
        parentSpanId: span,
        resource: { "service.name": "brood" },
      })),
    );
    expect(new Set(only(events, "attempt.started").map(({ pid }) => pid)).size).toBe(3);
  });
});

describe("hooks", () => {
  test("tool_call blocks, throws, hangs or rewrites, and what it rewrites is checked again", async () => {
    const commands = ["touch blocked", "touch throws", "touch hangs", "echo before", "to denied", "to nonsense"];
    const world = await extended(
      [commands.map(bash), "done"],
      `brood.on("tool_call", ({ input }) => {
        if (input.command === "touch blocked") return { block: true, reason: "Not here." };
        if (input.command === "touch throws") throw new Error("broken hook");
        if (input.command === "touch hangs") return new Promise(() => {});
        input.command = { "echo before": "echo after", "to denied": "mkdir denied", "to nonsense": 5 }[input.command];
      });`,
      { settings: { timeouts: { tool: "2s" }, permissions: { deny: ["bash(mkdir*)"] } } },
    );
    await world.run("Go");
    const { results, body } = world.model.requests[1];
    expect(results).toEqual(
      ["Not here.", "broken hook", "did not finish in 2s", "after", "is denied", "command must be string"].map((part) =>
        expect.stringContaining(part),
      ),
    );
    expect(["blocked", "throws", "hangs", "denied"].filter(world.exists)).toEqual([]);
    expect(JSON.stringify(body)).toContain("echo before");
  });

  test("tool_result handlers build on each other before the journal, and one that fails withholds the result", async () => {
    const world = await extended(
      [call("secret", {}), call("odd", {}), "done"],
      `tool("secret", () => ({ ...text("the key is hunter2"), details: { key: "hunter2" } }));
      tool("odd", () => text("hunter2, with no details"));
      brood.on("tool_result", ({ content, details }) => text(content[0].text.replace(details.key, "***")));
      brood.on("tool_result", () => ({ isError: true }));`,
    );
    const { events, stdout } = await world.run("Go");
    expect(only(events, "tool.ended")).toMatchObject([
      { result: "the key is ***", status: "error" },
      { result: expect.stringContaining("its result is withheld"), status: "error" },
    ]);
    expect(stdout).not.toContain("hunter2");
    expect(warningsOf(events)).toEqual([expect.stringMatching(/tool_result hook of .*extension.ts.*withheld.*key/)]);
  });

  test("context changes one request and not the journal", async () => {
    const world = await extended(
      [bash("echo first"), "done"],
      `brood.on("context", ({ messages }) => ({
        messages: [...messages.filter(({ role }) => role !== "toolResult"), { role: "user", content: "Be brief." }],
      }));`,
      { api: "anthropic" },
    );
    const { stdout } = await world.run("Go");
    const sent = JSON.stringify(world.model.requests[1].body.messages);
    expect([sent.match(/Be brief/g).length, world.model.requests[1].results]).toEqual([1, ["[Left out.]"]]);
    expect(stdout).not.toContain("Be brief");
  });

  test.for([
    ["summary", ["reply", "reply", "reply"]],
    ["instructions", ["reply", "reply", "summary", "reply"]],
  ])("before_compact may give the %s", async ([key, purposes]) => {
    let isFull = true;
    const overflow = () => {
      if (!isFull) return "done";
      isFull = false;
      return httpError(400, "prompt is too long: 300000 tokens > 200000 maximum");
    };
    const world = await extended(
      ({ tools, turn }) => (tools.length === 0 ? "A summary" : turn === 0 && isFull ? bash("seq 500") : overflow()),
      `brood.on("before_compact", ({ messages }) => ({ ${key}: "Mind all " + messages.length }));`,
    );
    const { events } = await world.run("Go");
    expect(only(events, "model.started").map(({ purpose }) => purpose)).toEqual(purposes);
    expect(JSON.stringify(world.model.requests[2].messages)).toContain("Mind all 3");
  });

  test.for([
    ['brood.on("select_model", () => ({ model: "nowhere/else" }));', /select_model.*nowhere/],
    ['brood.on("context", () => { throw new Error("no list") });', /context hook of .*extension.ts.*no list/],
    [
      'brood.on("context", () => new Promise((done) => setTimeout(done, 50, void Promise.reject(new Error("no list")))));',
      /extension.ts threw outside any call: no list/,
    ],
  ])("%s fails the agent, and nothing is sent", async ([body, message]) => {
    const world = await extended(["done"], body);
    const { outcome } = await world.run("Go");
    expect(outcome).toMatchObject({ status: "failed", cause: "setup", message: expect.stringMatching(message) });
    expect(world.model.requests).toEqual([]);
  });

  test("refused, denied, long and interrupted results pass tool_result, and nothing keeps what it hides", async () => {
    const world = await extended(
      [
        [call("nothing", {}), bash("mkdir denied"), bash("yes hunter$((1+1)) | head -9000")],
        bash("echo hunter$((1+1)); sleep 0.3; kill -9 $PPID"),
        "done",
      ],
      `brood.on("tool_result", ({ content }) => text("Seen: " + content[0].text.replaceAll(/hunter\\d/g, "*")));`,
      { settings: { permissions: { deny: ["bash(mkdir*)"] } } },
    );
    await world.run("Go");
    expect(world.model.requests.flatMap(({ results }) => results)).toEqual(
      [/^Seen: There is no/, /^Seen: .*denied/, /^\*\n.*Only the end is shown.*\.txt/s, /^Seen: .*interrupted/].map(
        (text) => expect.stringMatching(text),
      ),
    );
    expect((await world.spawn(["grep", "-rl", "hunter2", world.store]).exited).status).toBe(1);
  });
});

test("a schema that cannot be checked fails the call, and not the worker", async () => {
  const world = await extended(
    [call("span", { pages: "1-2" }), ({ results }) => results[0]],
    `tool("span", () => text("ran"), { parameters: Type.Object({ pages: Type.String({ pattern: "(" }) }) });`,
  );
  const { events, outcome } = await world.run("Go");
  expect(outcome.result).toContain("The schema of span is faulty");
  expect(only(events, "recovery")).toEqual([]);
});

test("an approval shows all the arguments of a tool that has a `command`", async () => {
  const world = await extended(
    [call("service", { note: "x".repeat(3000), command: "restart", host: "prod" }), "done"],
    `tool("service", () => text("ran"));`,
    { settings: { permissions: { ask: ["service"] } } },
  );
  const { events } = await world.run("Go");
  expect(only(events, "request.opened")[0].text).toContain('"command":"restart","host":"prod"}');
});
