import { describe, expect, test } from "vitest";
import { Runs } from "../../../orchestrator/runs/runs.ts";
import { bash, delegate, userTexts } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { fault, httpError, usage } from "../../support/model.ts";
import { acpWorld, begin, costs, end, untilCancelled, update } from "./acp-world.ts";
import { order, recoveriesIn, runExternal, running, startExternal } from "./external-run.ts";
import { piWorld } from "./pi-world.ts";

const serviceOf = (world) => new Runs({ cwd: world.cwd, env: world.env, warn() {} });
const stateOf = async (world) => JSON.parse((await world.brood("status", "last", "--json")).stdout).agents[0].state;
const untilPaused = (world) => expect.poll(() => stateOf(world)).toBe("paused");
const statusesOf = (events, type) => only(events, type).map(({ status }) => status);
const inOrder =
  (...replies) =>
  () =>
    replies.length > 1 ? replies.shift() : replies[0];
const lastHeard = (world) => world.model.requests.map((request) => userTexts(request).at(-1));

async function hold(world) {
  const runs = serviceOf(world);
  await runs.command(await runs.find(), { action: "interrupt", agent: "1", hold: true });
}

async function rewindTo(world, text) {
  const [runs, service] = [serviceOf(world), await serviceOf(world).conversations()];
  const point = (await service.rewindPoints(await runs.find())).find((each) => each.text === text);
  return (await service.rewind(await runs.find(), point, { conversation: true, files: true })).message;
}

describe("Pi", () => {
  test("an interrupt ends its call or its request, and the same process goes on", async () => {
    const world = await piWorld(inOrder(bash("echo so-$((6*7)); sleep 631"), ["Half", fault("stall")], "Done"));
    const run = startExternal(world);
    await expect.poll(() => running(world, "sleep 631")).toBe(true);
    await order(world, "interrupt", "last", "1", "Skip that");
    await expect.poll(() => world.model.requests.length).toBe(2);
    expect(running(world, "sleep 631")).toBe(false);
    await hold(world);
    await untilPaused(world);
    expect(world.model.requests).toHaveLength(2);
    await order(world, "unpause", "last");
    const { events, outcome } = await run.ended();
    expect([outcome.result, recoveriesIn(events), only(events, "attempt.started").length]).toEqual(["Done", [], 1]);
    expect(only(events, "tool.ended")).toMatchObject([
      { status: "interrupted", result: expect.stringMatching(/so-42/) },
    ]);
    expect(statusesOf(events, "model.ended")).toEqual(["ok", "interrupted", "ok"]);
    expect(lastHeard(world).slice(1)).toEqual([
      "A person interrupted you.\n\nSkip that",
      expect.stringMatching(/interrupted you\. Go on/),
    ]);
  });

  test("no message is lost or answered twice, wherever an interrupt finds it", async () => {
    const world = await piWorld(
      (request) => (userTexts(request).join().includes("Enough") ? "Done" : bash("sleep 0.05")),
      {
        settings: { limits: { repeats: 1000 } },
      },
    );
    const run = startExternal(world);
    const runs = serviceOf(world);
    const { run: id } = await run.event("model.started");
    const words = Array.from({ length: 40 }, (_, index) => `<${index}>`);
    for (const [index, text] of words.entries()) {
      await runs.command(id, { action: index % 3 ? "interrupt" : "steer", agent: "1", text });
      await new Promise((resolve) => setTimeout(resolve, (index * 7) % 40));
    }
    await runs.command(id, { action: "interrupt", agent: "1", text: "Enough" });
    const { events, outcome } = await run.ended();
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", []]);
    expect(userTexts(world.model.requests.at(-1)).join().match(/<\d+>/g)).toEqual(words);
  });

  test("a pause holds it before its next request, and before a retry of its own", async () => {
    const untilGo = bash("until [ -e go ]; do sleep 0.05; done");
    const world = await piWorld(inOrder(untilGo, httpError(529, "Overloaded"), "Done"), {
      pi: { retry: { baseDelayMs: 3000, maxRetries: 1 } },
    });
    const run = startExternal(world);
    await run.event("tool.started");
    await order(world, "pause", "last");
    expect(await stateOf(world)).toBe("tool");
    world.write("go", "");
    await untilPaused(world);
    expect(world.model.requests).toHaveLength(1);
    await order(world, "unpause", "last");
    await serviceOf(world).command((await run.event("recovery")).run, { action: "pause" });
    await untilPaused(world);
    await order(world, "unpause", "last");
    const { events, outcome } = await run.ended();
    expect([outcome.result, only(events, "warning")]).toEqual(["Done", []]);
    expect(lastHeard(world).at(-1)).toMatch(/stopped for a while/);
  });

  test("an interrupt stops its verify, which then has not passed", async () => {
    const world = await piWorld(inOrder("First", "Second"), {
      agent: { verify: "[ -e once ] || { touch once; sleep 632; }" },
    });
    const run = startExternal(world);
    await expect.poll(() => running(world, "sleep 632")).toBe(true);
    await order(world, "interrupt", "last", "1");
    const { events, outcome } = await run.ended();
    expect([outcome.result, statusesOf(events, "tool.ended")]).toEqual(["Second", ["interrupted", "ok"]]);
  });

  test("a delegation's folder, model and budget hold, and a folder that would lift the project's guards is refused", async () => {
    const spent = usage({ input: 300, output: 10 });
    const child = delegate("Work", { agent: "external", cwd: "web", model: "scripted/second", maxTokens: 600 });
    const world = await piWorld(
      {
        Lead: [child, bash("mkdir -p .pi/extensions"), child, "Over"],
        Work: [[bash("pwd"), spent], [bash("ls"), spent], "Never"],
      },
      { leads: true, files: { "web/a.js": "" } },
    );
    const { events } = await world.run("Lead");
    const own = (type) => only(events, type, { agent: "1.1" });
    expect(own("tool.ended").map(({ result }) => result)).toEqual([`${world.cwd}/web\n`, "a.js\n"]);
    expect(own("model.ended").map(({ model }) => model)).toEqual(["scripted/second", "scripted/second"]);
    expect(only(events, "agent.ended").slice(0, 2)).toMatchObject([
      { cause: "budget" },
      { cause: "setup", message: expect.stringMatching(/would not apply .*extensions/) },
    ]);
  });

  test("to repeat a slow call is no loop", async () => {
    const world = await piWorld(({ turn }) => (turn < 5 ? bash("sleep 1") : "Done"), {
      settings: { limits: { repeats: 2 } },
    });
    const { events, outcome } = await runExternal(world);
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", []]);
  });

  test("after a rewind it knows only the branch that it is on", async () => {
    const world = await piWorld(() => "Heard");
    await runExternal(world);
    await order(world, "resume", "last", "--message", "Left behind");
    expect(await rewindTo(world, "Left behind")).toMatch(/new session/);
    await order(world, "resume", "last", "--message", "Instead");
    expect(userTexts(world.model.requests.at(-1))).toEqual([
      expect.stringMatching(/Work\s+\[assistant\]\sHeard\s\S+\s+Instead$/),
    ]);
  });
});

describe("an ACP agent", () => {
  const prints = (id, text) =>
    update(id, { status: "in_progress", content: [{ type: "content", content: { type: "text", text } }] });
  const counted = (inputTokens) => ({ usage: { inputTokens, outputTokens: 0, totalTokens: inputTokens } });

  test("an interrupt cancels its prompt, and what it had said is no answer", async () => {
    const world = await acpWorld([
      [begin("a", "hang"), prints("a", "so-42"), untilCancelled],
      ["Half an answer", { writes: "said" }, { ...untilCancelled, says: "end_turn" }],
      ["Done"],
    ]);
    const run = startExternal(world);
    await run.event("tool.started");
    await order(world, "interrupt", "last", "1", "Skip that");
    await expect.poll(() => world.exists("said")).toBe(true);
    await order(world, "interrupt", "last", "1");
    const { events, outcome } = await run.ended();
    expect([outcome.result, recoveriesIn(events), only(events, "attempt.started").length]).toEqual(["Done", [], 1]);
    expect(only(events, "tool.ended")).toMatchObject([
      { status: "interrupted", result: expect.stringMatching(/^so-42/) },
    ]);
    expect(statusesOf(events, "model.ended")).toEqual(["ok", "interrupted", "ok"]);
    expect(world.heard("prompt").slice(1)).toEqual([
      "A person interrupted you.\n\nSkip that",
      expect.stringMatching(/Go on/),
    ]);
  });

  test("one that does not stop is restarted, and gets the message then", async () => {
    const world = await acpWorld([[begin("a", "hang"), { until: "never" }], ["Done"]], {
      offers: { loadSession: true },
      settings: { timeouts: { heartbeat: "5s" } },
    });
    const run = startExternal(world);
    await run.event("tool.started");
    await order(world, "interrupt", "last", "1", "Skip that");
    const { events, outcome } = await run.ended();
    expect([outcome.result, statusesOf(events, "tool.ended")]).toEqual(["Done", ["interrupted"]]);
    expect(only(events, "recovery")).toMatchObject([
      { action: "restart", message: expect.stringMatching(/did not stop/) },
    ]);
    expect(world.heard("prompt")[1]).toContain("Skip that");
  });

  test("a pause lets its call end and then cancels its prompt, and the person is told so", async () => {
    const world = await acpWorld([
      [begin("a", "slow"), { until: "go" }, end("a"), { ...untilCancelled, ...counted(700) }],
      ["Done", { stopReason: "end_turn", ...counted(50) }],
    ]);
    const run = startExternal(world);
    await run.event("tool.started");
    await order(world, "pause", "last");
    expect((await run.event("warning")).message).toMatch(/cannot be paused at once/);
    expect([await stateOf(world), world.heard("cancelled")]).toEqual(["tool", []]);
    world.write("go", "");
    await untilPaused(world);
    expect([world.heard("cancelled"), world.heard("prompt").length]).toEqual([[true], 1]);
    await order(world, "unpause", "last");
    const { events, outcome } = await run.ended();
    expect([outcome.result, recoveriesIn(events), statusesOf(events, "tool.ended")]).toEqual(["Done", [], ["ok"]]);
    expect([outcome.usage.input, outcome.usage.incomplete]).toEqual([750, undefined]);
  });

  test("its approval cannot be given for the rest of the run, and an interrupt withdraws it", async () => {
    const options = ["allow_once", "allow_always"].map((kind) => ({ kind, optionId: kind, name: kind }));
    const world = await acpWorld([[{ toolCall: begin("a", "risky"), options }, untilCancelled], ["Done"]]);
    await order(world, "run", "--detach", "--agent", "external", "Work");
    const follower = world.start("events", "--follow");
    const { request } = await follower.event("request.opened");
    expect((await world.brood("answer", "last", request, "always")).stderr).toMatch(/only once/);
    await order(world, "interrupt", "last", "1");
    expect((await follower.event("run.ended")).result).toBe("Done");
    expect(world.heard("outcome")).toEqual([{ outcome: "cancelled" }]);
    expect(statusesOf(follower.events(), "tool.ended")).toEqual(["interrupted"]);
  });

  test("a delegation's folder and model hold, and its budget stops a prompt that would go on", async () => {
    const delegation = { cwd: "web", model: "large", maxTokens: 900 };
    const world = await acpWorld([], { delegation });
    const prompts = [[costs(0), begin("a", "one"), end("a"), begin("b", "two"), end("b"), untilCancelled], ["Never"]];
    world.write("web/script.json", JSON.stringify({ prompts }));
    const { events } = await world.run("Lead");
    expect(only(events, "agent.ended", { agent: "1.1" })[0].cause).toBe("budget");
    expect(only(events, "model.started", { agent: "1.1" })[0].model).toBe("scripted/large");
    expect(only(events, "warning").map(({ message }) => message)).toEqual(
      [/settings from there/, /maxTokens/].map((each) => expect.stringMatching(each)),
    );
  });

  test("a call is slow by its own time, also where its start is recorded late", async () => {
    const slow = [begin("a"), update("a", { status: "in_progress" }), { sleeps: 1200 }, end("a")];
    const slowToWrite = [
      { ...begin("b"), rawInput: undefined },
      { sleeps: 1200 },
      update("b", { rawInput: { command: "quick" } }),
      end("b"),
    ];
    const { events } = await runExternal(await acpWorld([[...slow, ...slowToWrite, "Done"]]));
    expect(only(events, "tool.ended").map(({ isSlow }) => isSlow)).toEqual([true, undefined]);
  });

  test("after a rewind it has a new session, whose cost counts from nothing", async () => {
    const prompts = [
      [costs(1), "First"],
      [costs(2), "Second"],
      [costs(3), "Third"],
    ];
    const world = await acpWorld(prompts, { offers: { loadSession: true } });
    await runExternal(world);
    await order(world, "resume", "last", "--message", "Left behind");
    await rewindTo(world, "Left behind");
    await order(world, "resume", "last", "--message", "Instead");
    expect([world.heard("loaded").length, (await world.journal()).at(-1).usage.cost]).toEqual([1, 5]);
    expect(world.heard("prompt")[2]).toMatch(/Work\s+\[assistant\]\sFirst\s\S+\s+Instead$/);
  });
});
