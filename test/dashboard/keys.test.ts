import { expect, test } from "vitest";
import { BINDINGS } from "../../dashboard/terminal/input/bindings.ts";
import { pasted } from "../../dashboard/terminal/input/key.ts";
import { busyStory, dashboardOf } from "./story.ts";

const request = (told, kind, text, agent = "1.2.1") => told.add("request.opened", { agent, request: "7", kind, text });

test("arrows move through the tree and stop at its ends", () => {
  const { press, selected } = dashboardOf(busyStory());
  press("up");
  expect(selected()).toBe("1");
  press("down", "down", "down");
  expect(selected()).toBe("1.2.1");
  press(...Array(20).fill("down"));
  expect(selected()).toBe("1.6");
});

test("a folded branch says what it hides, and n brings out each agent in trouble", () => {
  const { press, row, selected } = dashboardOf(busyStory());
  press("left");
  expect(row("1")).toContain("lead +7!");
  expect(row("1.1")).toBeUndefined();
  expect([1, 2, 3, 4].map(() => press("n") && selected())).toEqual(["1.3", "1.4", "1.6", "1.3"]);
});

test("a filter keeps what matches with the agents above it, as it is typed, until escape", () => {
  const { press, type, row } = dashboardOf(busyStory());
  const shown = () => ["1", "1.1", "1.2", "1.2.1", "1.3"].filter(row);
  type("/NPM");
  expect(shown()).toEqual(["1", "1.2", "1.2.1"]);
  press("enter", "escape");
  expect(shown()).toHaveLength(5);
});

test.each([
  ["s", "stop", { action: "steer", agent: "1.2", text: "stop" }],
  ["f", "then lint", { action: "steer", agent: "1.2", text: "then lint", followUp: true }],
  ["m", "local/big", { action: "restart", agent: "1.2", model: "local/big" }],
  ["i", "skip it", { action: "interrupt", agent: "1.2", text: "skip it" }],
  ["i", "", { action: "interrupt", agent: "1.2" }],
  ["c", "keep paths", { action: "compact", agent: "1.2", instructions: "keep paths" }],
  ["c", "", { action: "compact", agent: "1.2" }],
])("%s sends what is typed (%j) to the selected agent", (key, text, command) => {
  const { press, effects } = dashboardOf(busyStory());
  press("down", "down", key, ...text, "enter");
  expect(effects).toEqual([command]);
});

test.each([
  ["x", "Abort 1.2 fixer?", { action: "abort", agent: "1.2" }],
  ["r", "Restart 1.2 fixer?", { action: "restart", agent: "1.2" }],
  ["X", "Abort the whole run?", { action: "abort" }],
])("%s asks first, and only y agrees", (key, question, command) => {
  const { press, screen, effects } = dashboardOf(busyStory());
  press("down", "down", key, key, "enter");
  expect(screen()).toContain(question);
  press("n", key, "escape");
  expect(effects).toEqual([]);
  press(key, "y");
  expect(effects).toEqual([command]);
});

test("a refused command gives back what was typed", () => {
  const dashboard = dashboardOf(busyStory());
  dashboard.press("m", ..."no/such", "enter");
  expect(dashboard.screen()).not.toContain("no/such");
  dashboard.refuse();
  expect(dashboard.screen()).toContain("❯ no/such");
});

test("an agent that has ended takes no command, and says so", () => {
  const { press, screen } = dashboardOf(busyStory());
  press("down", "s");
  expect(screen()).toContain("Agent 1.1 has ended");
});

test("a restart of an agent in a suspended run says why it cannot be", () => {
  const { press, screen } = dashboardOf(busyStory(), { supervised: false });
  press("r");
  expect(screen()).toContain("The run is not live");
});

test("a question from under a fold comes to the front, but takes no keys until a", () => {
  const told = busyStory();
  const { press, type, screen, effects } = dashboardOf(told);
  press("left", "s", ..."go");
  request(told, "question", "Which port?");
  press(..." on", "enter");
  expect(screen()).toMatch(/1\.2\.1 checker asks.*Which port\?/s);
  type("a8443");
  press("enter");
  expect(effects).toEqual([
    { action: "steer", agent: "1", text: "go on" },
    { action: "answer", request: "7", text: "8443" },
  ]);
});

test.each([
  ["y", "allow"],
  ["n", "deny"],
])("an approval shows all of its command, and %s answers %s", (key, text) => {
  const told = busyStory();
  const { press, screen, effects } = dashboardOf(told);
  request(told, "approval", "bash git push --force #\rls");
  press("a");
  expect(screen()).toContain("git push --force #␍ls");
  press(key);
  expect(effects).toEqual([{ action: "answer", request: "7", text }]);
});

test("an approval that is taller than the screen says so, and scrolls to its end", () => {
  const told = busyStory();
  const { press, screen } = dashboardOf(told);
  request(told, "approval", `bash ${"true\n".repeat(99)}rm -r build`);
  press("a");
  expect(screen()).toMatch(/Lines 1 to \d+ of 100/);
  press(...Array(20).fill("pagedown"));
  expect(screen()).toContain("rm -r build");
});

test("the dialog of an approval offers always only for a rule, and not on the key that opened it", () => {
  const told = busyStory();
  const { press, screen, effects } = dashboardOf(told);
  request(told, "approval", "bash rm x\nA hook asks");
  press("a", "A");
  expect([screen().includes("always"), effects]).toEqual([false, []]);
  told.add("request.opened", { agent: "1", request: "8", kind: "approval", text: "bash ls", rules: ["bash(ls)"] });
  press("escape", "a", "a");
  expect([screen().includes("A always, for bash(ls)"), effects]).toEqual([true, []]);
  press("A");
  expect(effects).toEqual([{ action: "answer", request: "8", text: "always" }]);
});

test("p and P pause and unpause, and a banner says when a pause holds the whole run", () => {
  const told = busyStory();
  const { press, screen, effects } = dashboardOf(told);
  press("down", "down", "p");
  told.add("paused", { agent: "1.2" });
  expect(screen()).not.toContain("The run is paused");
  press("p", "P");
  told.add("paused");
  expect(screen()).toMatch(/The run is paused.*To go on: P/s);
  press("P");
  expect(effects).toEqual([
    { action: "pause", agent: "1.2" },
    { action: "unpause", agent: "1.2" },
    { action: "pause" },
    { action: "unpause" },
  ]);
});

test("the help has room for every key at 80x24", () => {
  const { press, screen } = dashboardOf(busyStory(), { width: 80, height: 24 });
  press("?");
  for (const { help } of BINDINGS) if (help) expect(screen()).toContain(help);
  expect(screen()).toContain("cut a word");
});

test("a warning stays until it is dismissed", () => {
  const told = busyStory();
  const { press, screen } = dashboardOf(told);
  told.add("warning", { message: "Run brood trust" });
  press("down");
  expect(screen()).toContain("Run brood trust");
  press("escape");
  expect(screen()).not.toContain("Run brood trust");
});

test("pasted text is never taken for commands", () => {
  const { send, effects, screen } = dashboardOf(busyStory());
  const before = screen();
  send(pasted("xy\nq"));
  expect([effects, screen()]).toEqual([[], before]);
});

test("q leaves a watch at once, but asks before it suspends a run", () => {
  const [watching, running] = ["watch", "run"].map((mode) => dashboardOf(busyStory(), { mode }));
  for (const { press } of [watching, running]) press("q");
  expect([watching.effects, running.effects]).toEqual([["quit"], []]);
  running.press("y");
  expect(running.effects).toEqual(["quit"]);
});

test("in a conversation keys are text until tab, and the cursor counts wide characters twice", () => {
  const { press, type, send, frame, effects, selected } = dashboardOf(busyStory(), { mode: "converse" });
  const { x, y } = frame().cursor;
  type("qj日本語");
  press("left");
  expect(frame().cursor).toEqual({ x: x + 6, y });
  send(pasted("\r\n"));
  press("enter");
  expect([effects, selected()]).toEqual([["qj日本\n語"], "1"]);
  press("tab", "j");
  expect([selected(), frame().cursor]).toEqual(["1.1", undefined]);
  press("tab");
  expect(selected()).toBe("1");
});

test("in a conversation, a message begun under a question answers it, and one begun before it does not", () => {
  const told = busyStory();
  const { press, type, screen, effects } = dashboardOf(told, { mode: "converse" });
  type("hur");
  request(told, "question", "Which port?");
  press(..."ry", "enter");
  expect(screen()).toMatch(/Which port\?.*↵ answer.*Your answer/s);
  press(..."8443", "enter");
  expect(effects).toEqual(["hurry", { action: "answer", request: "7", text: "8443" }]);
});
