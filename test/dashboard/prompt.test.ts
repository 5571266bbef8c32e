import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { bad, good } from "../../dashboard/terminal/views/style.ts";
import { busyStory, dashboardOf, story } from "./story.ts";

const REVIEW = { name: "review", kind: "template", description: "Look it over" };

function working() {
  const told = story();
  told.agent("1", "lead");
  told.ask("1");
  return told;
}

function answered() {
  const told = working();
  told.reply("1", "The answer");
  told.end("1");
  told.add("run.ended", { status: "succeeded" });
  return told;
}

/** The prompt at 80x24. `enter` sends a line, and `keys` presses some; both let its look-ups end. */
function promptOf(told, conversation = {}) {
  const dashboard = dashboardOf(told, { mode: "converse", width: 80, height: 24, conversation });
  const keys = async (...names) => {
    dashboard.press(...names);
    await settle();
  };
  const enter = async (text) => {
    await keys(...text);
    await keys("enter");
  };
  const draft = () =>
    dashboard
      .screen()
      .split("\n")
      .findLast((line) => line.startsWith("│ ❯ "))
      .slice(4, -1)
      .trim();
  return Object.assign(dashboard, { keys, enter, draft });
}

const approval = (told, fields = {}) =>
  told.add("request.opened", {
    agent: "1",
    request: "r1",
    kind: "approval",
    text: "bash touch a\nThe rule asks",
    ...fields,
  });
const verdict = (text) => ({ action: "answer", request: "r1", text });

test.each([
  ["allow", "allow"],
  ["Yes", "allow"],
  ["always", "always"],
  ["n", "deny"],
  ["deny.", "deny"],
])("%s answers an approval with %s", async (typed, text) => {
  const told = working();
  const { enter, effects } = promptOf(told);
  approval(told, { rules: ["bash(touch *)"] });
  await enter(typed);
  expect(effects).toEqual([verdict(text)]);
});

test("other words approve nothing, and a reason after deny goes to the agent that asked", async () => {
  const told = busyStory();
  const { enter, effects, screen } = promptOf(told);
  approval(told, { agent: "1.2" });
  await enter("yes but why?");
  expect(screen()).toMatch(/type allow · deny.*still waits/s);
  await enter("deny, use cp");
  expect(effects).toEqual(["yes but why?", { action: "steer", agent: "1.2", text: "use cp" }, verdict("deny")]);
});

test("a yes that was begun before an approval showed takes a second Enter", async () => {
  const told = working();
  const { keys, enter, effects, screen } = promptOf(told);
  await keys("y");
  approval(told);
  await enter("es");
  expect([effects, screen()]).toEqual([[], expect.stringMatching(/touch a.*came while you typed/s)]);
  await keys("enter");
  expect(effects).toEqual([verdict("allow")]);
});

test("a verdict on a request that has closed goes neither to the next one nor to the lead", async () => {
  const told = working();
  const { keys, enter, effects } = promptOf(told);
  approval(told);
  await keys(..."all");
  told.add("request.closed", { agent: "1", request: "r1", kind: "approval" });
  await enter("ow");
  approval(told, { request: "r2" });
  await keys("enter");
  expect(effects).toEqual([]);
});

test("an edit's approval has its diff in colour, and scrolls to its end from the prompt", async () => {
  const told = working();
  const { keys, frame, screen } = promptOf(told);
  approval(told, { text: `edit a.js\nThe rule edit asks\n@@ -1 +1,60 @@\n-old\n${"+new\n".repeat(59)}+last` });
  expect(frame().lines.join("\n")).toContain(bad("-old"));
  await keys(...Array(10).fill("pagedown"));
  expect(frame().lines.join("\n")).toContain(good("+last"));
  expect(screen()).toContain("of 64");
});

test("a slash lists commands and templates, and Enter finishes a name but sends a whole one", async () => {
  const { keys, screen, draft, effects } = promptOf(answered(), { callables: async () => [REVIEW] });
  await keys(..."/re");
  expect(screen()).toMatch(/\/rewind.*\/review +template: Look it over/s);
  await keys("v");
  await keys("enter");
  expect([draft(), effects]).toEqual(["/review", []]);
  await keys("backspace");
  await keys("enter");
  expect(effects).toEqual(["/review"]);
});

test("a template wins over a command of its name", async () => {
  const { enter, effects } = promptOf(answered(), { callables: async () => [{ ...REVIEW, name: "quit" }] });
  await enter("/quit");
  await enter("/exit");
  expect(effects).toEqual(["/quit", "quit"]);
});

test("a path is a message, and a misspelt command stays in the prompt", async () => {
  const { enter, effects, screen, draft } = promptOf(answered());
  await enter("/usr/bin/x is broken");
  await enter("/modle small");
  expect([effects, draft()]).toEqual([["/usr/bin/x is broken"], "/modle small"]);
  expect(screen()).toContain("Did you mean /model?");
});

test("a message does not overtake the command before it", async () => {
  const prompt = promptOf(answered(), {
    setModel: async (name) => prompt.effects.push({ name }),
    models: async () => [],
  });
  await prompt.keys(..."/model a/b", "enter", ..."go", "enter");
  expect(prompt.effects).toEqual([{ name: "a/b" }, "go"]);
});

test("/model alone offers a list that typing narrows, and a wrong effort names the right ones", async () => {
  const { enter, screen } = promptOf(answered(), {
    models: async () => ["a/big", "a/small"],
    setModel: async (name) => name,
  });
  await enter("/model");
  await enter("sm");
  expect(screen()).toContain("next request goes to a/small");
  await enter("/effort hihg");
  expect(screen()).toMatch(/no effort "hihg".*medium, high/s);
});

test("tab completes a path, even before the list is there, and Enter sends what was typed", async () => {
  const paths = [
    { path: "a b.ts", mention: '@"a b.ts"' },
    { path: "bob.ts", mention: "@bob.ts" },
  ];
  const { keys, enter, effects } = promptOf(answered(), { findPaths: async () => paths });
  await keys(..."see @a", "tab");
  await enter("or ask @bob");
  await keys("@");
  await keys("down", "enter", "enter");
  expect(effects).toEqual(['see @"a b.ts" or ask @bob', "@bob.ts"]);
});

test("the arrows go through what was sent, and no draft is lost to them or to Ctrl-C", async () => {
  const { keys, enter, draft } = promptOf(answered());
  await enter("one");
  await keys(..."two\\", "enter");
  await enter("lines");
  await keys(..."half", "up", "up", "up");
  expect(draft()).toBe("one");
  await keys("down", "down");
  expect(draft()).toBe("half");
  await keys("up", "up", "enter", "up", "up");
  expect(draft()).toBe("half");
  await keys("down", "down", ..."gone", "ctrl-c", "ctrl-r", ..."gon", "enter");
  expect(draft()).toBe("gone");
});

test("Esc interrupts a lead at work, and the screen says what lets it go on", async () => {
  const told = working();
  const { keys, effects, screen } = promptOf(told);
  await keys("escape");
  told.add("agent.interrupted", { agent: "1", hold: true });
  await keys("escape");
  expect([effects, screen()]).toEqual([["interruptLead"], expect.stringContaining("goes on with your next message")]);
});

test("Esc twice picks a message and what goes back, and that message returns without its files", async () => {
  const point = { seq: 2, text: 'Fix @a\n\n<file path="/a">\nx\n</file>', time: Date.now(), files: 2 };
  const prompt = promptOf(answered(), {
    rewindPoints: async () => [point, { ...point, seq: 9, text: "Later", isLeft: true }],
    rewind: async ({ seq }, { leave, ...choice }) => ({ message: JSON.stringify([seq, choice]) }),
  });
  await prompt.keys("escape", "escape");
  expect(prompt.screen()).toMatch(/› Later +left branch · 2 files/);
  await prompt.keys("down", "enter", "down", "enter");
  expect([prompt.draft(), prompt.screen()]).toEqual([
    "Fix @a",
    expect.stringContaining('[2,{"conversation":true,"files":false}]'),
  ]);
});

test("a command's output shows as text while it runs, and Esc stops it and not the lead", async () => {
  const runCommand = (command, { isShared, signal, onOutput }) => {
    onOutput(`${command} ${isShared}\x1b[2J`);
    return new Promise((resolve) =>
      signal.addEventListener("abort", () => resolve({ output: "so far", ending: "was stopped" })),
    );
  };
  const { keys, enter, screen, effects } = promptOf(working(), { runCommand });
  await enter("!!make");
  expect(screen()).toMatch(/\$ make.*running.*make false /s);
  await keys("escape");
  expect([effects, screen()]).toEqual([[], expect.stringMatching(/was stopped.*so far/s)]);
});

test("/undo asks before it stops a lead at work", async () => {
  const { keys, enter, screen } = promptOf(working(), { undo: async (all) => ({ message: `all: ${all}` }) });
  await enter("/undo all");
  expect(screen()).toContain("This first suspends the run");
  await keys("y");
  expect(screen()).toContain("all: true");
});

test("/diff shows the whole run, and Esc comes back to the prompt", async () => {
  const { keys, enter, asked, effects } = promptOf(answered());
  await enter("/diff");
  await keys("escape");
  await enter("q");
  expect([asked[0].request, effects]).toEqual([{}, ["q"]]);
});

test("/cost, /agents and /help show their pages, and send nothing", async () => {
  const { enter, screen, effects } = promptOf(answered(), {
    agents: async () => [{ name: "scout", description: "Looks" }],
  });
  for (const [command, shown] of [
    ["/cost", /local\/qwen +1 request, 12.0k in.*Context +12.3k of 100k/s],
    ["/agents", /1 lead +succeeded.*scout +Looks/s],
    ["/help", /\/rewind +Go back/],
  ]) {
    await enter(command);
    expect(screen()).toMatch(shown);
  }
  expect(effects).toEqual([]);
});

test("the transcript has most of the screen, and the tree only the agents that are at work", () => {
  expect(promptOf(answered()).frame().detail.height).toBe(16);
  const { frame, row } = promptOf(busyStory());
  expect([frame().detail.height, row("1.1"), row("1.2")]).toEqual([9, undefined, expect.any(String)]);
});

test("tab in a draft leaves the keys with the prompt", async () => {
  const { keys, enter, effects } = promptOf(answered());
  await keys(..."src/ma", "tab");
  await enter("in.ts and its quirks");
  expect(effects).toEqual(["src/main.ts and its quirks"]);
});

test("a reason after no denies too, but a sentence that begins with it does not", async () => {
  const told = working();
  const { enter, effects } = promptOf(told);
  approval(told);
  await enter("no need to hurry");
  await enter("No, use pnpm");
  expect(effects).toEqual(["no need to hurry", { action: "steer", agent: "1", text: "use pnpm" }, verdict("deny")]);
});

test("the smallest screen shows what an approval is for", () => {
  const told = working();
  approval(told, { rules: ["bash(touch *)"] });
  const { screen } = dashboardOf(told, { mode: "converse", width: 30, height: 8, conversation: {} });
  expect(screen()).toContain("bash touch a");
});

test("a compaction that was asked for is not shown as a recovery", () => {
  const told = working();
  told.add("recovery", { agent: "1", cause: "user", action: "compact", instructions: "the plan" });
  const screen = promptOf(told).screen();
  expect(screen).toMatch(/asked to compact.*the plan/s);
  expect(screen).not.toMatch(/recovery|↻/);
});
