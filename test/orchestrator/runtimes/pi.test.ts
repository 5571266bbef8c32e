import { describe, expect, test } from "vitest";
import { only } from "../../support/journal.ts";
import { call, fault, httpError, usage } from "../../support/model.ts";
import { forEachTable } from "../../support/process-tables.ts";
import { elsewhere, move, ok } from "../workspace/travel/elsewhere.ts";
import { order, recoveriesIn, runExternal, running, startExternal } from "./external-run.ts";
import { piWorld } from "./pi-world.ts";

const bash = (command) => call("bash", { command });
const untilGo = bash("until [ -e go ]; do sleep 0.05; done");
/** Replies in the order of the requests, whatever their conversations are. */
const inOrder =
  (...replies) =>
  () =>
    replies.length > 1 ? replies.shift() : replies[0];
const wordsOf = ({ messages }) => messages.map(({ text }) => text).join("\n");

describe("what Pi does is recorded", () => {
  test("a child's requests, calls, usage and cost are ordinary events, with ids of their own", async () => {
    const spent = usage({ input: 1000, cachedInput: 400, output: 100 });
    const world = await piWorld(
      {
        Lead: [{ ...call("delegate", { task: "Count", agent: "external" }), id: "taken" }, ({ results }) => results[0]],
        Count: [
          [{ ...bash("echo $BROOD_RUN"), id: "free" }, spent],
          [{ ...bash("exit 3"), id: "taken" }, spent],
          ["Two", spent],
        ],
      },
      { leads: true, files: { "AGENTS.md": "Mind the gap." } },
    );
    const { events, outcome } = await world.run("Lead");

    expect(outcome.result).toContain("Two");
    const [delegation] = only(events, "tool.started", { tool: "delegate" });
    const calls = only(events, "tool.ended", { agent: "1.1", parentToolCallId: delegation.toolCallId });
    expect(calls).toMatchObject([
      { toolCallId: "free", status: "ok", result: `${outcome.run}\n` },
      { toolCallId: expect.stringMatching(/^brood_/), status: "error" },
    ]);
    const each = { input: 1000, cachedInput: 400, output: 100, cost: expect.closeTo(0.00228, 6) };
    const request = { model: "scripted/first", status: "ok", usage: each };
    expect(only(events, "model.ended", { agent: "1.1" })).toMatchObject([request, request, request]);
    const { system, headers } = world.model.requests[1];
    expect(system).toContain("You are the external.");
    expect(system.match(/Mind the gap|Delegate work/g)).toEqual(["Mind the gap"]);
    expect(headers["x-api-key"]).toBe("key-of-pi");
  });

  test("what its tools and extensions spend is counted, each under its own model", async () => {
    const extension = `const usage = (total) => ({ input: 10, output: 1, cacheRead: 5, cacheWrite: 0, totalTokens: 16, cost: { total } });
    export default (pi) => {
      const spend = (kind, total) => pi.appendUsage({ kind, provider: "other", model: "small", usage: usage(total) });
      pi.on("turn_start", ({ turnIndex }) => { if (turnIndex === 0) spend("cache_warm", 1); });
      pi.on("agent_settled", () => spend("review", 4));
      pi.registerTool({
        name: "think", label: "Think", description: "Asks a model", parameters: { type: "object", properties: {} },
        execute: async () => ({ content: [{ type: "text", text: "A thought" }], details: {}, usage: usage(2) }),
      });
    };`;
    const spent = usage({ input: 1000, output: 100 });
    const world = await piWorld(
      [
        [call("think"), spent],
        ["Done", spent],
      ],
      { extension },
    );
    const { events, outcome } = await runExternal(world);
    const beside = only(events, "model.started").filter(({ purpose }) => purpose !== "reply");
    expect(beside.map(({ model, purpose }) => `${model} ${purpose}`)).toEqual([
      "other/small cache",
      "pi/tools tool",
      "other/small tool",
    ]);
    expect(outcome).toMatchObject({
      result: "Done",
      usage: { input: 2045, cachedInput: 15, output: 203, cost: expect.closeTo(7.006, 6) },
    });
  });

  test("a compaction between a turn's start and its request leaves no request open", async () => {
    const extension = `export default (pi) => pi.registerVirtualModel({
      provider: "router", id: "auto", name: "Auto",
      route: ({ reason }, { modelRegistry }) => ({ model: modelRegistry.find("scripted", reason === "user" ? "first" : "narrow"), thinkingLevel: "off" }),
    });`;
    const next = inOrder([bash("seq 2000"), usage({ input: 30_000, output: 10 })], "Done");
    const world = await piWorld(({ tools }) => (tools.length > 0 ? next() : "The gist"), {
      extension,
      agent: { model: "router/auto" },
      pi: { compaction: { keepRecentTokens: 10 } },
    });
    const { events, outcome } = await runExternal(world);
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", ["overflow compact by pi"]]);
    expect(only(events, "model.ended").at(-1).responseModel).toBe("narrow");
  });

  test("a dialog that outlasts timeouts.ask is cancelled, and Pi's model is told why", async () => {
    const extension = `export default (pi) => pi.registerTool({
      name: "outer", label: "Outer", description: "Asks", parameters: { type: "object", properties: {} },
      async execute(_id, _args, _signal, _update, { ui }) {
        const answers = [await ui.confirm("First?", ""), await ui.confirm("Second?", ""), await ui.input("Name?")];
        return { content: [{ type: "text", text: JSON.stringify(answers) }], details: {} };
      },
    });`;
    const world = await piWorld([call("outer"), "Done", "Done"], {
      extension,
      settings: { timeouts: { ask: "50ms" } },
    });
    await order(world, "run", "--detach", "--agent", "external", "Work");
    await order(world, "wait");
    const heard = JSON.stringify(world.model.requests.at(-1).messages);
    expect(heard).toContain("[false,false,null]");
    expect(heard.match(/Nobody answered within/g)).toHaveLength(3);
  });

  test("a call that another makes lies inside it, and dialogs become requests", async () => {
    const extension = `export default (pi) => pi.registerTool({
      name: "outer", label: "Outer", description: "Asks and runs", parameters: { type: "object", properties: {} },
      async execute(_id, _args, _signal, _update, context) {
        const { ui } = context;
        const answers = [await ui.confirm("First?", ""), await ui.confirm("Second?", ""), await ui.select("Colour", ["Red", "Blue"]),
          await ui.input("Too late", "", { timeout: 50 })];
        await context.executeTool("bash", { command: "echo inner" });
        return { content: [{ type: "text", text: JSON.stringify(answers) }], details: {} };
      },
    });`;
    const world = await piWorld([call("outer"), ({ results }) => results[0]], { extension });
    await order(world, "run", "--detach", "--agent", "external", "Work");
    const follower = world.start("events", "--follow");
    for (const [request, answer] of Object.entries({ r1: "allow", r2: "deny", r3: "green", r4: "2" })) {
      await follower.event("request.opened", { request });
      await order(world, "answer", "last", request, answer);
    }
    expect((await follower.event("run.ended")).result).toBe('[true,false,"Blue",null]');
    const events = follower.events();
    expect(only(events, "request.closed").map(({ kind }) => kind[0])).toEqual(["a", "a", "q", "q", "q"]);
    const [outer] = only(events, "tool.started", { tool: "outer" });
    expect(only(events, "tool.started", { tool: "bash" })).toMatchObject([
      { parentToolCallId: outer.toolCallId, parentSpan: outer.span },
    ]);
  });
});

describe("Pi is controlled like any agent", () => {
  test("a steer reaches its very next request, and a follow-up waits for its answer", async () => {
    const world = await piWorld([untilGo, "First", "Second"]);
    const run = startExternal(world);
    await run.event("tool.started");
    await order(world, "steer", "last", "1", "--follow-up", "And then this");
    await order(world, "steer", "last", "1", "Turn left");
    world.write("go", "");
    expect((await run.ended()).outcome.result).toBe("Second");
    expect(world.model.requests.map(({ messages }) => messages.at(-1).text)).toEqual([
      "Work",
      "Turn left",
      "And then this",
    ]);
  });

  test("it is compacted between two turns, and goes on with another model after a restart", async () => {
    const replies = [[bash("seq 2000")], untilGo, bash("sleep 611"), "Done"];
    const script = ({ tools }) => (tools.length > 0 ? replies.shift() : "The gist");
    const world = await piWorld(script, { pi: { compaction: { keepRecentTokens: 10 } } });
    const run = startExternal(world);
    await run.event("tool.started", {}, 2);
    await order(world, "compact", "last", "1", "Keep the numbers");
    world.write("go", "");
    await run.event("tool.started", {}, 3);
    await order(world, "restart", "last", "1", "--model", "unpriced/free");
    const { events, outcome } = await run.ended();

    expect(only(events, "agent.compacted")).toMatchObject([{ summary: expect.stringContaining("The gist") }]);
    expect(only(events, "model.ended").at(-1)).toMatchObject({ model: "unpriced/free", usage: { cost: null } });
    expect(wordsOf(world.model.requests.at(-1))).toContain("The gist");
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", ["user compact", "user restart"]]);
  });

  test("a compaction that Pi declines is a warning, and an abort ends its commands", async () => {
    const world = await piWorld([untilGo, bash("sleep 612")]);
    const run = startExternal(world);
    await run.event("tool.started");
    await order(world, "compact", "last", "1");
    world.write("go", "");
    await expect.poll(() => running(world, "sleep 612")).toBe(true);
    await order(world, "abort", "last");
    const { events, outcome } = await run.ended();
    expect(only(events, "warning")).toMatchObject([{ message: expect.stringContaining("was not compacted") }]);
    expect(outcome.status).toBe("aborted");
  });

  test.for([
    ["turns", { limits: { turns: 2 } }, "failed", 2],
    ["budget", { limits: { tokens: 10 } }, "suspended", 1],
    ["loop", { limits: { repeats: 2 } }, "failed", 4],
  ])("the limit behind %s stops it before another request", async ([cause, settings, status, requests]) => {
    const world = await piWorld(() => bash("true"), { settings });
    expect((await runExternal(world)).outcome).toMatchObject({ status, cause });
    expect(world.model.requests).toHaveLength(requests);
  });

  test("its list of tools, its worktree's setup and its check apply", async () => {
    const world = await piWorld(["Done", call("write", { path: "proof", content: "" }), "Really done"], {
      git: true,
      agent: { tools: ["read", "write", "ask"], isolation: "worktree", verify: "ls ready proof" },
      settings: { worktreeSetup: "touch ready" },
    });
    const { events, outcome } = await runExternal(world);
    expect(only(events, "tool.ended").map(({ tool, status }) => `${tool} ${status}`)).toEqual([
      "setup ok",
      "verify error",
      "write ok",
      "verify ok",
    ]);
    expect([outcome.result, world.model.requests[0].tools]).toEqual(["Really done", ["read", "write"]]);
  });

  test("a cost limit refuses a model that has no price", async () => {
    const world = await piWorld(["Done"], { agent: { model: "unpriced/free" } });
    const { outcome } = await runExternal(world, "--max-cost", "1");
    expect(outcome).toMatchObject({ cause: "setup", message: expect.stringContaining("unpriced/free") });
    expect(world.model.requests).toEqual([]);
  });
});

describe("Pi's conversation outlives a failure", () => {
  test.for([
    ["its own retry", [httpError(500)], ["server retry by pi"]],
    ["errors past its own retries", [httpError(429), httpError(429)], ["rate_limit retry by pi", "rate_limit retry"]],
    ["a stalled stream", [["Half an ans", fault("stall")]], ["stall retry"]],
    ["an empty reply", [""], ["empty retry"]],
    ["a full context", [httpError(400, "prompt is too long: 9 tokens > 8 maximum")], ["overflow compact by pi"]],
  ])("%s", async ([, failures, recoveries]) => {
    const next = inOrder(bash("seq 500; echo once >> log"), ...failures, "Done");
    const world = await piWorld(({ tools }) => (tools.length > 0 ? next() : "It ran echo once"), {
      settings: { timeouts: { modelSilence: recoveries[0] === "stall retry" ? "3s" : "1m" } },
      pi: { compaction: { keepRecentTokens: 10 } },
    });
    const { events, outcome } = await runExternal(world);
    expect([outcome.result, recoveriesIn(events), world.read("log")]).toEqual(["Done", recoveries, "once\n"]);
    expect(JSON.stringify(world.model.requests.at(-1).body)).toContain("echo once");
    expect(only(events, "attempt.started")).toHaveLength(1);
  });

  test("a wrong key moves it to the first fallback that Pi has", async () => {
    const world = await piWorld(
      ({ model }) => (model === "first" ? httpError(401, "Wrong key", { type: "authentication_error" }) : "Done"),
      {
        settings: { retry: { fallbackModels: ["scripted/unknown", "scripted/second"] } },
      },
    );
    const { events, outcome } = await runExternal(world);
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", ["auth fallback", "setup fallback"]]);
    expect(world.model.requests.map(({ model }) => model)).toEqual(["first", "second"]);
  });

  test("an outage with no fallback that Pi has suspends the run for that outage", async () => {
    const settings = { retry: { fallbackModels: ["scripted/unknown"], attempts: 1 } };
    const { outcome } = await runExternal(await piWorld([httpError(503, "Down for repairs")], { settings }));
    expect(outcome).toMatchObject({
      status: "suspended",
      cause: "server",
      message: expect.stringContaining("repairs"),
    });
  });

  test.for([
    ["kill -9 $$", "succeeded", ["crash restart", "crash restart"]],
    ["sh -c 'kill -9 $$'; exit $?", "succeeded", ["crash restart", "crash restart"]],
    ["exit 1", "failed", ["crash restart"]],
  ])("after `%s` while it restarts, it has %s", async ([death, status, recoveries]) => {
    const command = ["sh", "-c", `if rm die; then ${death}; fi; exec pi --model scripted/first "$@"`, "sh"];
    const world = await piWorld([bash("sleep 617"), "Done"], {
      settings: { runtimes: { pi: { protocol: "pi", command } } },
    });
    const run = startExternal(world);
    await expect.poll(() => running(world, "sleep 617")).toBe(true);
    world.write("die", "");
    process.kill((await run.event("attempt.started")).pid, "SIGKILL");
    const { events, outcome } = await run.ended();
    expect([outcome.status, recoveriesIn(events)]).toEqual([status, recoveries]);
  });

  test("a call that takes too long is stopped, and the model is told", async () => {
    const world = await piWorld([bash("sleep 613"), "Done"], { settings: { timeouts: { tool: "500ms" } } });
    const { events, outcome } = await runExternal(world);
    expect(only(events, "tool.ended")).toMatchObject([
      { status: "error", result: expect.stringContaining("timed out") },
    ]);
    expect(world.model.requests[1].messages.at(-1).text).toContain("timed out after 500ms");
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", []]);
  });

  test.for([
    ["SIGKILL", "crash restart"],
    ["SIGSTOP", "frozen restart"],
  ])("%s in the middle of a call", async ([signal, recovery]) => {
    const world = await piWorld([bash("echo once >> log"), bash("sleep 614"), "Done"], {
      settings: { timeouts: { heartbeat: "4s" } },
    });
    const run = startExternal(world);
    await expect.poll(() => running(world, "sleep 614")).toBe(true);
    process.kill((await run.event("attempt.started")).pid, signal);
    const { events, outcome } = await run.ended();
    expect([outcome.result, recoveriesIn(events), world.read("log")]).toEqual(["Done", [recovery], "once\n"]);
    expect(world.model.requests.at(-1).messages.at(-1).text).toContain("You were interrupted");
  });

  forEachTable(() => {
    test("a killed supervisor leaves nothing running; a resume goes on, and a fork is told the past", async () => {
      const world = await piWorld(inOrder(bash("nohup sleep 615 >/dev/null 2>&1 &"), bash("sleep 616"), "Done"));
      const run = startExternal(world);
      await expect.poll(() => running(world, "sleep 616")).toBe(true);
      run.kill("SIGKILL");
      await expect.poll(() => world.leftovers()).toEqual([]);

      expect((await world.brood("resume")).stdout).toBe("Done\n");
      expect(world.model.requests.at(-1).turn).toBe(2);
      const at = String((await world.journal()).length);
      await order(world, "fork", "last", "--at", at, "--message", "Once more");
      expect(wordsOf(world.model.requests.at(-1))).toMatch(/Work.*sleep 615.*Done.*Once more/s);
    });
  });
});

test.for([
  ["keeps the guard, which git ignores, of a project that Pi trusts", true, "guarded"],
  ["gains no trust from the folder that the worktree lies in", false, "ran"],
])("in a worktree Pi %s", async ([, isTrusted, result]) => {
  const guard = 'export default (pi) => { pi.on("tool_call", () => ({ block: true, reason: "guarded" })); };';
  const world = await piWorld([bash("echo ran"), "Done"], {
    agent: { isolation: "worktree" },
    git: true,
    files: { ".pi/extensions/guard.js": guard, ".gitignore": isTrusted ? ".pi" : "" },
  });
  world.write(`${world.home}/.pi/agent/trust.json`, JSON.stringify({ [isTrusted ? world.cwd : world.store]: true }));
  await runExternal(world);
  expect(world.model.requests[1].results[0]).toContain(result);
});

test.for([
  [false, "The user's rule"],
  [true, "The project's rule"],
])("Pi's APPEND_SYSTEM.md comes before the agent's prompt, where trust is %s", async ([isTrusted, rule]) => {
  const world = await piWorld(["Done"], { files: { ".pi/APPEND_SYSTEM.md": "The project's rule" } });
  world.write(`${world.home}/.pi/agent/APPEND_SYSTEM.md`, "The user's rule");
  world.write(`${world.home}/.pi/agent/trust.json`, JSON.stringify({ [world.cwd]: isTrusted }));
  await runExternal(world);
  expect(world.model.requests[0].system.match(/The \S+ rule|You are the external/g)).toEqual([
    rule,
    "You are the external",
  ]);
});

test("a Pi that has no key needs a login", async () => {
  const { outcome } = await runExternal(await piWorld([], { env: { PI_KEY: undefined } }));
  expect(outcome).toMatchObject({ cause: "auth", message: expect.stringContaining("/login") });
});

test("in a worktree Pi keeps a guard that its project names by a path outside", async () => {
  const guard = 'export default (pi) => { pi.on("tool_call", () => ({ block: true, reason: "guarded" })); };';
  const world = await piWorld([bash("echo ran"), "Done"], {
    agent: { isolation: "worktree" },
    git: true,
    files: { "../guards/guard.js": guard, ".pi/settings.json": '{"extensions": ["../../guards/guard.js"]}' },
  });
  world.write(`${world.home}/.pi/agent/trust.json`, JSON.stringify({ [world.cwd]: true }));
  await runExternal(world);
  expect(world.model.requests[1].results[0]).toContain("guarded");
});

test("a task that starts over gets a new session, and one that is imported gets its conversation as text", async () => {
  const world = await piWorld(
    inOrder(bash("echo $BROOD_TASK > task"), "Old answer", "Old answer", "Old answer", "New answer"),
    {
      git: true,
      files: { "tasks.jsonl": '{"id":"web","task":"Go"}' },
    },
  );
  const flags = ["--agent", "external", "--worktree", "--verify"];
  const { stdout } = await world.brood("batch", "tasks.jsonl", ...flags, "false");
  expect(world.git("show", `${JSON.parse(stdout).branch}:task`)).toBe("web\n");
  const there = elsewhere(world);
  await move(world, world, there);
  await ok(there, "resume", "--verify", "test -e task", "--message", "Once more");
  expect(wordsOf(world.model.requests.at(-1))).toMatch(/<conversation>.*Old answer.*Once more/s);
  await ok(world, "resume", "--verify", "test ! -e task", "--fresh", "--message", "Anew");
  expect(wordsOf(world.model.requests.at(-1))).toBe("Go\n\nAnew");
});
