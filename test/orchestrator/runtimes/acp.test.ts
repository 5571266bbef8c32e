import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { only } from "../../support/journal.ts";
import { acpWorld, begin, costs, EXAMPLE, end, say, untilCancelled, update } from "./acp-world.ts";
import { order, recoveriesIn, runExternal, startExternal } from "./external-run.ts";

describe("the SDK's example agent", () => {
  test("its edit is denied when nobody is there", async () => {
    const { events, outcome } = await runExternal(await acpWorld([], { program: EXAMPLE }));
    expect(only(events, "tool.ended")).toMatchObject([
      { tool: "read", status: "ok", result: expect.stringContaining("My Project") },
      { tool: "edit", status: "error", result: expect.stringContaining("denied") },
    ]);
    expect(outcome).toMatchObject({ result: expect.stringContaining("skip"), usage: { cost: null } });
  });

  test("its edit runs when a person allows it", async () => {
    const world = await acpWorld([], { program: EXAMPLE });
    await order(world, "run", "--detach", "--agent", "external", "Work");
    const follower = world.start("events", "--follow");
    const { request, kind, toolCallId } = await follower.event("request.opened");
    await order(world, "answer", "last", request, "allow");
    expect((await follower.event("run.ended")).result).toContain("successfully");
    expect([kind, only(follower.events(), "tool.ended", { toolCallId })[0].status]).toEqual(["approval", "ok"]);
  });
});

test("calls, text, usage and cost are recorded, however the calls are announced", async () => {
  const calls = [begin("a"), update("a", { rawInput: { command: "one" } }), begin("b", "two"), end("b"), end("a")];
  const spent = [
    { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount: 0.25, currency: "USD" } },
    { stopReason: "end_turn", usage: { totalTokens: 130, inputTokens: 20, cachedReadTokens: 100, outputTokens: 10 } },
  ];
  const world = await acpWorld([["Looking", ...calls, begin("a", "three"), end("a"), "All ", "done", ...spent]], {
    agent: { model: "large" },
  });
  const { events, outcome } = await runExternal(world);
  expect(only(events, "tool.started")).toMatchObject([
    { toolCallId: "a", tool: "execute", args: { command: "one" } },
    { toolCallId: "b", args: { command: "two" } },
    { toolCallId: expect.stringMatching(/^brood_/), args: { command: "three" } },
  ]);
  expect(only(events, "model.ended", { model: "scripted/large" })).toHaveLength(3);
  expect(outcome).toMatchObject({
    result: "All done",
    usage: { input: 120, cachedInput: 100, output: 10, cost: 0.25 },
  });
  expect(world.heard("prompt")).toEqual([expect.stringMatching(/^You are the external.*Work$/s)]);
});

test("arguments are recorded however late they come, and so is output that comes in pieces", async () => {
  const bare = (id, status) => ({ ...begin(id), rawInput: undefined, status });
  const args = (id, command, status) => update(id, { rawInput: { command }, status });
  const printed = (data) => update("d", { _meta: { terminal_output_delta: { data } } });
  const world = await acpWorld([
    [
      ...[bare("a"), bare("b", "in_progress"), args("a", "on"), args("a", "one"), args("b", "two"), end("a"), end("b")],
      ...[bare("c"), args("c", "three", "completed")],
      ...[bare("d", "in_progress"), { until: "go" }, printed("fi"), printed("ne"), args("d", "four", "completed")],
      "Done",
    ],
  ]);
  const run = startExternal(world);
  await run.event("tool.started", { toolCallId: "d" });
  world.write("go", "");
  const { events } = await run.ended();
  const recorded = only(events, "tool.started").map(({ args }) => args.command ?? args.title);
  expect(recorded).toEqual(["one", "two", "three", "Run"]);
  expect(only(events, "tool.ended").at(-1).result).toMatch(/after its start: {"command":"four"}\nfine$/);
});

test("an answer has all its messages and links, and no notice", async () => {
  const link = { ...say(), content: { type: "resource_link", name: "plan", uri: "file:///plan.md" }, messageId: "b" };
  const notice = { sessionUpdate: "notice", severity: "warning", title: "Old model" };
  const words = [say("First.", { messageId: "a" }), notice, end("a"), say("See ", { messageId: "b" }), link];
  const { events, outcome } = await runExternal(await acpWorld([["Looking", begin("a", "ls"), ...words]]));
  expect(outcome).toMatchObject({ result: "First.\n\nSee [plan](file:///plan.md)", usage: { incomplete: true } });
  expect(only(events, "warning")).toMatchObject([{ message: "Old model" }]);
});

test("an error that Codex passes on as its answer fails the agent", async () => {
  const status = { sessionUpdate: "session_info_update", _meta: { codex: { threadStatus: { type: "systemError" } } } };
  const { outcome } = await runExternal(await acpWorld([[status, "unexpected status 404: No such model"]]));
  expect(outcome).toMatchObject({ status: "failed", cause: "bad_request" });
});

test("a cost counts before its prompt has ended, and the tokens that never came are marked", async () => {
  const world = await acpWorld([[costs(2), begin("a", "one"), end("a"), untilCancelled]]);
  const { outcome } = await runExternal(world, "--max-cost", "1");
  expect(outcome).toMatchObject({ cause: "budget", usage: { cost: 2, incomplete: true } });
});

test("a prompt that was refused after a call is given again at a resume, with that call", async () => {
  const prompts = [[begin("a", "make"), end("a"), { stopReason: "refusal" }], ["Done"]];
  const world = await acpWorld(prompts, { offers: { loadSession: true } });
  expect((await runExternal(world)).outcome.cause).toBe("refusal");
  await order(world, "resume");
  expect(world.heard("prompt")[1]).toMatch(/^You are the external.*Work.*make/s);
});

test("an agent that needs a login says how to get one", async () => {
  const { outcome } = await runExternal(await acpWorld([], { needsLogin: true }));
  expect(outcome).toMatchObject({ cause: "auth", message: expect.stringContaining("Account: Run sign-in") });
});

test("a model is chosen by `session/set_model` where there is no option for it", async () => {
  const legacyModels = { currentModelId: "auto", availableModels: [{ modelId: "auto" }, { modelId: "pro" }] };
  const world = await acpWorld([["Done"]], { legacyModels, agent: { model: "google/pro" } });
  const { events } = await runExternal(world);
  expect([world.heard("model"), only(events, "model.ended")[0].model]).toEqual([["pro"], "scripted/pro"]);
});

test("an agent that takes a system prompt gets one, and inherits its model in place of Claude Code's alias", async () => {
  const offers = { sessionCapabilities: { systemPrompt: {} } };
  const world = await acpWorld([["Done"]], { offers, agent: { model: "sonnet" } });
  const { events } = await runExternal(world);
  expect([world.heard("system")[0].split("\n")[0], world.heard("prompt")]).toEqual(["You are the external.", ["Work"]]);
  expect(only(events, "warning")).toMatchObject([{ message: expect.stringMatching(/sonnet: Unknown model/) }]);
});

test("an agent whose model its program lacks fails", async () => {
  const { outcome } = await runExternal(await acpWorld([["Done"]], { agent: { model: "huge" } }));
  expect(outcome).toMatchObject({ cause: "setup", message: expect.stringMatching(/huge: Unknown model/) });
});

test("an approval shows all of a call of which the request gives only the id", async () => {
  const command = `${"true; ".repeat(999)}rm -r build`;
  const options = [{ kind: "reject_once", name: "No", optionId: "no" }];
  const world = await acpWorld([[begin("a", command), { toolCall: { toolCallId: "a" }, options }, "Done"]]);
  const { events } = await runExternal(world);
  expect(only(events, "request.opened")[0].text).toBe(`execute: Run\n${JSON.stringify({ command })}`);
});

test("a steer cancels the prompt once its calls have ended, and an abort cancels at once", async () => {
  const world = await acpWorld([
    [begin("a", "one"), { until: "go" }, end("a"), untilCancelled],
    [begin("b", "two"), untilCancelled],
  ]);
  const run = startExternal(world);
  await run.event("tool.started");
  await order(world, "steer", "last", "1", "Turn left");
  world.write("go", "");
  await run.event("tool.started", { toolCallId: "b" });
  await order(world, "abort", "last");
  const { events } = await run.ended();
  expect(only(events, "tool.ended").map(({ status }) => status)).toEqual(["ok", "interrupted"]);
  expect([world.heard("prompt")[1], world.heard("cancelled"), recoveriesIn(events)]).toEqual([
    "Turn left",
    [true, true],
    [],
  ]);
});

test.for([
  ["a stall", ["Half", { ...untilCancelled, says: "end_turn" }], { modelSilence: "1s" }, ["stall retry"], /^Go on/],
  ["an error", [{ error: "API Error: 529 overloaded" }], {}, ["server retry"], /^Go on.*the external.*Work$/s],
  ["no answer", [], {}, ["empty retry"], /^Go on/],
  ["a slow call", [begin("a", "slow"), untilCancelled], { tool: "200ms" }, [], /timed out after 200ms/],
])("after %s it is prompted again in the same session", async ([, steps, timeouts, recoveries, prompt]) => {
  const world = await acpWorld([steps, ["Done"]], { settings: { timeouts } });
  const { events, outcome } = await runExternal(world);
  expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", recoveries]);
  expect(world.heard("prompt")[1]).toMatch(prompt);
  expect(only(events, "attempt.started")).toHaveLength(1);
});

const crashing = [
  [begin("a", "make"), end("a"), { ...begin("b"), title: "deploy", rawInput: undefined }, { signal: "SIGKILL" }],
  ["Done"],
];

test.for([{ loadSession: true }, { sessionCapabilities: { resume: {} } }])(
  "after a crash its session is opened again, given %j",
  async (offers) => {
    const world = await acpWorld(crashing, { offers });
    const { events, outcome } = await runExternal(world);
    expect([outcome.result, recoveriesIn(events)]).toEqual(["Done", ["crash restart"]]);
    expect(world.heard("loaded")).toEqual(only(events, "agent.session").map(({ session }) => session));
    expect(world.heard("prompt")[1]).toMatch(/^You were interrupted/);
  },
);

test.for([
  ["goes on with", 0.75],
  ["starts anew", 0.25],
])("nothing is counted twice when a loaded session %s its total cost", async ([, total]) => {
  const prompts = [
    ["First", costs(0.5)],
    ["Second", costs(total)],
  ];
  const world = await acpWorld(prompts, { offers: { loadSession: true } });
  await runExternal(world);
  await order(world, "resume", "--message", "More");
  expect((await world.journal()).at(-1)).toMatchObject({ result: "Second", usage: { cost: 0.75 } });
  expect(world.heard("prompt")[1]).toBe("More");
});

test("one that cannot load its session fails with what it had done", async () => {
  const world = await acpWorld(crashing);
  const { events, outcome } = await world.run("Lead");
  expect(outcome.result).toMatch(/Cause: crash.*SIGKILL.*cannot load.*make \(ok\).*deploy"} \(interrupted\)/s);
  expect([world.heard("prompt").length, recoveriesIn(events)]).toEqual([1, []]);
});

test("nor does a resume start it over", async () => {
  const world = await acpWorld([[begin("a", "make"), untilCancelled], ["Done"]]);
  const run = startExternal(world);
  await run.event("tool.started");
  run.kill("SIGINT");
  await run.ended();
  const { status, stderr } = await world.brood("resume");
  expect([status, world.heard("prompt").length]).toEqual([1, 1]);
  expect(stderr).toContain("cannot load its conversation");
});

test("a stop hook reads its transcript and keeps it at work, and a hook on calls is named as not applied", async () => {
  const command = (command) => [{ hooks: [{ type: "command", command }] }];
  const once = `test -e seen && exit 0; cp "$(node -p 'JSON.parse(fs.readFileSync(0)).transcript_path')" seen; echo Once more >&2; exit 2`;
  const world = await acpWorld([["First"], ["Second"]], {
    settings: { hooks: { Stop: command(once), PostToolUse: command("true") } },
  });
  const { events, outcome } = await runExternal(world);
  expect([outcome.result, world.heard("prompt")[1]]).toEqual(["Second", expect.stringContaining("Once more")]);
  expect(world.read("seen")).toContain("First");
  expect(only(events, "warning")).toMatchObject([{ message: expect.stringContaining("hooks on tool calls") }]);
});

test("a hook that guards calls is not escaped through another runtime", async () => {
  const world = await acpWorld([], { settings: { extensions: ["~/guard.js"] } });
  world.write(join(world.home, "guard.js"), 'export default (brood) => brood.on("tool_call", () => {});');
  expect((await world.run("Go")).outcome.result).toMatch(/refused.*cannot enforce the tool_call hook of .*guard.js/);
});
