import * as fc from "fast-check";
import { expect, test } from "vitest";
import { BINDINGS } from "../../dashboard/terminal/input/bindings.ts";
import { expectCleanLines, oddText } from "./odd-text.ts";
import { busyStory, dashboardOf, story } from "./story.ts";

function leadAlone() {
  const told = story();
  told.agent("1", "lead");
  return told;
}

test("at 80x24 each agent has its state, call, idle time, context, tokens and cost, in words and signs", () => {
  const { row, screen } = dashboardOf(busyStory(), { width: 80, height: 24 });
  expect(row("1.1")).toMatch(/✓ succeeded +Rounding is in/);
  expect(row("1.2")).toMatch(/○ waiting +for 1\.2\.1/);
  expect(row("1.2.1")).toMatch(/▸ tool +bash npm test +0s +13% +12\.3k \$0\.030/);
  expect(row("1.3")).toMatch(/! quiet +bash \.\/hangs\.sh +43s/);
  expect(row("1.4")).toContain("↻ backoff   rate_limit for 9s");
  expect(row("1.5")).toMatch(/● model +The change looks/);
  expect(row("1.6")).toMatch(/✗ failed +loop/);
  expect(screen()).toMatch(
    /running +Fix the failing test +52s · 86\.1k tokens · \$0\.21\s+.*! 1 quiet.*\$1\.79 of \$2\.00 left/,
  );
});

test("the header has the cache's hit rate, and what broke it", () => {
  const told = leadAlone();
  for (const [span, model] of [
    ["a", "one/model"],
    ["b", "other/model"],
  ]) {
    const usage = { input: 10_000, cachedInput: 2000, cacheWrite: 8000, output: 1, cost: null };
    told.add("model.started", { agent: "1", span, model, purpose: "reply" });
    told.add("model.ended", { agent: "1", span, model, status: "ok", usage });
  }
  expect(dashboardOf(told, { width: 80 }).screen().split("\n")[1]).toContain("cache 20%, 1 break: model changed");
});

test("a silent model stands out well before a short timeout, and streaming clears that", () => {
  const told = leadAlone();
  const { row } = dashboardOf(told, { width: 120 });
  told.ask("1", { timeoutMs: 9000 });
  told.wait(2);
  expect(row("1")).toContain("● model");
  told.wait(1);
  expect(row("1")).toMatch(/! quiet +the model is silent +times out in 6s/);
  told.liveOutput.agents[1] = { at: told.now, line: "At last" };
  expect(row("1")).toMatch(/● model +At last/);
});

test("a stuck call stays quiet when its agent is steered, and its clocks start at its approval", () => {
  const told = leadAlone();
  const { row } = dashboardOf(told, { width: 120 });
  const request = { agent: "1", request: "1", kind: "approval", text: "bash make" };
  told.call("1", "bash", { command: "make" });
  told.add("request.opened", request);
  told.wait(3600);
  told.add("request.closed", { ...request, answer: "allow" });
  told.wait(40);
  told.add("message.queued", { agent: "1", from: "person", text: "Stop" });
  expect(row("1")).toMatch(/! quiet +bash make +times out in 9m20s +40s/);
});

test("a recovery that is over in an instant stays in view with its cause", () => {
  const told = leadAlone();
  const { row, screen } = dashboardOf(told, { width: 120 });
  told.add("recovery", { agent: "1", cause: "crash", action: "restart" });
  told.reply("1", "Done");
  told.wait(5);
  expect(screen()).toContain("↻ 1 crash: restart");
  told.wait(5);
  expect(screen()).not.toContain("↻ 1 crash: restart");
  expect(row("1")).toContain("↻1 crash");
});

test("the detail shows the task, an edit as a diff, and a command's output while it runs", () => {
  const { press, screen } = dashboardOf(busyStory(), { width: 200, height: 60 });
  press("down", "down");
  expect(screen()).toMatch(/Task of fixer.*edit src\/tax\.js.*- return net \* rate;.*\+ return round\(net \* rate\);/s);
  press("down");
  expect(screen()).toMatch(/▸ bash npm test +3s.*ok 1 - rounds up.*ok 2 - 消費税/s);
});

test("the detail follows the end until it is scrolled up, and again once it is scrolled back", () => {
  const told = leadAlone();
  const step = (n) => told.call("1", "bash", { command: `step-${n}` }).end("");
  const { press, screen } = dashboardOf(told, { height: 20 });
  const steps = () => screen().match(/step-\d+/g);
  for (let n = 0; n < 60; n++) step(n);
  press("enter", "pageup");
  const held = steps();
  step(60);
  expect(steps()).toEqual(held);
  expect(screen()).toContain("more below");
  press("g");
  expect(steps()[0]).toBe("step-0");
  press(...Array(6).fill("pagedown"));
  step(61);
  expect(steps().at(-1)).toBe("step-61");
});

test("a long result is brief until o, and a long life is kept only in its latest part", () => {
  const told = leadAlone();
  for (let n = 0; n < 2000; n++) told.call("1", "ls", { path: `folder-${n}` }).end("");
  told.call("1", "read", { path: "a" }).end(Array.from({ length: 9 }, (_, n) => `line-${n}`).join("\n"));
  const { press, screen } = dashboardOf(told);
  expect(screen()).toMatch(/line-3.*5 more lines/s);
  press("o");
  expect(screen()).toContain("line-8");
  press("enter", "g");
  expect(screen()).toMatch(/`brood show` has the earlier steps.*folder-1[6-9]\d\d/s);
});

test("the timeline tells the phases apart by shape, and names what was recovered from", () => {
  const { press, row } = dashboardOf(busyStory());
  press("t");
  expect(row("1")).toMatch(/▆+┄+ +52s/);
  expect(row("1.3")).toMatch(/ ▆+▃+ +48s/);
  expect(row("1.4")).toMatch(/ ▆+↻░+ +48s +rate_limit/);
});

test("a batch shows its progress, and an untouched screen keeps up with the tasks at work", () => {
  const jobs = Array(100).fill({ task: "x" });
  const told = story({ plan: { kind: "batch", file: "/a/tasks.txt", jobs }, budget: { cost: 5 } });
  for (let job = 1; job <= 51; job++) told.agent(String(job));
  told.wait(90);
  for (let job = 1; job <= 50; job++) told.end(String(job));
  const { screen, selected } = dashboardOf(told, { width: 80, height: 24 });
  expect(screen()).toMatch(/100 tasks from tasks\.txt.*50\/100 done, about 1m30s left.*\$5\.00 left/s);
  expect(selected()).toBe("51");
});

test("a suspended run says why, and how to go on", () => {
  const told = leadAlone();
  told.add("run.ended", { status: "suspended", cause: "budget", message: "The run has cost $2" });
  expect(dashboardOf(told).screen()).toMatch(
    /suspended \(budget\).*■ suspended.*The run has cost \$2.*brood resume r1/s,
  );
  expect(dashboardOf(told).screen()).not.toContain("r restart");
});

test("the help has room for every key at 80x24", () => {
  const { press, screen } = dashboardOf(busyStory(), { width: 80, height: 24 });
  press("?");
  for (const { help = "" } of BINDINGS) expect(screen()).toContain(`${help} `);
});

test("whatever the text, the keys and the size, a frame fills the screen exactly and holds no code but styles", async () => {
  const text = oddText("a", "e\u0301");
  const keys = fc.array(fc.constantFrom(...BINDINGS.flatMap(({ keys }) => keys), "paste"), { maxLength: 8 });
  const size = fc.record({ width: fc.integer({ min: 1, max: 220 }), height: fc.integer({ min: 1, max: 70 }) });
  const property = fc.property(text, keys, size, fc.constantFrom("watch", "converse"), (text, keys, size, mode) => {
    const told = busyStory();
    told.agent("1.7", text, text);
    told.reply("1", text, { type: "reasoning", text });
    told.call("1", text, { [text]: text }).end(text, "error");
    told.call("1", "edit", { path: text, edits: [{ oldText: text, newText: `${text}!` }] }).end(text);
    told.liveOutput.tails[told.call("1", "bash", { command: text }).span] = text;
    told.liveOutput.agents[1.7] = { at: told.now, line: text };
    told.ask("1.7", { model: text });
    told.add("warning", { message: text });
    if (text.length % 2) told.add("request.opened", { agent: "1.7", request: "1", kind: "question", text });
    const { frame, send } = dashboardOf(told, { ...size, mode });
    for (const name of keys) send({ name, text: name === "paste" ? text : undefined });

    const { lines, cursor = { x: 0, y: 0 } } = frame();
    expectCleanLines(lines, size);
    expect(cursor.x < size.width && cursor.y < size.height).toBe(true);
  });
  await fc.assert(property, { seed: 4, numRuns: 80 });
});

test("a run whose supervisor died says so, and how to go on", () => {
  expect(dashboardOf(busyStory(), { supervised: false }).screen()).toMatch(/The supervisor died.*brood resume r1/s);
  expect(dashboardOf(busyStory()).screen()).not.toContain("brood resume");
});
