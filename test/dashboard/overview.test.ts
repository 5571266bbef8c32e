import * as fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { Bell } from "../../dashboard/terminal/bell.ts";
import { drawOverview } from "../../dashboard/terminal/overview/draw.ts";
import { RunList } from "../../dashboard/terminal/overview/list.ts";
import { RunReader } from "../../state/reader.ts";
import { compareRows, rowOf } from "../../state/run-row.ts";
import { NO_OUTPUT } from "../../state/snapshot.ts";
import { hold } from "../support/calls.ts";
import { call } from "../support/model.ts";
import { createStory } from "../support/story.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const DAY = 86_400_000;
const ask = (story, request = "r1", text = "Which?") =>
  story.add("request.opened", { agent: "1", request, kind: "question", toolCallId: request, text });

/** The row of a run whose lead is in a call when `then` happens, `later` milliseconds on. */
function rowAfter(run, then = () => {}, { later = 0, task = "Work" } = {}) {
  const story = createStory();
  const end = story.run({ task });
  story.create("1", task);
  story.attempt("1");
  story.call("1", "bash", {});
  then(story, end);
  const reader = new RunReader(story.view);
  const now = reader.read().run.lastEventAt + later;
  return { ...rowOf({ ...reader.snapshot(NO_OUTPUT), now }, now), run };
}

const suspended = (cause) => (_, end) => end({ status: "suspended", cause });

test("runs that need a person come first, and one that a person stopped or has long left does not", () => {
  const rows = [
    rowAfter("done", (_, end) => end()),
    rowAfter("stopped", suspended("user")),
    rowAfter("left", suspended("budget"), { later: 8 * DAY }),
    rowAfter("live"),
    rowAfter("spent", suspended("budget")),
    rowAfter("dead", (story) => story.die()),
    rowAfter("silent", undefined, { later: 300_000 }),
    rowAfter("asking", (story) => ask(story)),
  ];
  expect(rows.sort(compareRows).map(({ run, need = "" }) => `${run} ${need}`.trim())).toEqual([
    ...["asking asks", "silent stuck", "dead died", "spent suspended"],
    ...["live", "done", "stopped", "left"],
  ]);
});

test("the bell rings once for each new need, once for several together, and never into a pipe", () => {
  const asking = (...ids) => rowAfter("a", (story) => ids.map((id) => ask(story, id)));
  const dead = (run) => rowAfter(run, (story) => story.die());
  const looks = [
    [0, [asking(), dead("old")]],
    [10_000, [asking("r1")]],
    [11_000, [asking("r1", "r2")]],
    [20_000, [asking("r2")]],
    [30_000, [asking("r2", "r3")]],
    [40_000, [dead("a")]],
    [50_000, [dead("a")]],
  ];
  const ringsOn = (isTTY) => {
    let written = "";
    const bell = new Bell({ isTTY, write: (text) => (written += text) });
    return looks.map(([now, rows]) => bell.look(rows, now) ?? written.length);
  };
  expect([ringsOn(true), ringsOn(false).at(-1)]).toEqual([[0, 1, 1, 1, 2, 3, 3], 0]);
});

test("the list fits any terminal after any keys, and shows an agent's text only as text", async () => {
  const odd = "\x1b]0;x\x07\x1b[2J 漢字\n\u202e".repeat(30);
  const asking = rowAfter("a", (story) => ask(story, "r1", odd), { task: odd });
  const rows = [
    { ...asking, project: odd, undelivered: odd },
    { run: "b", status: "unreadable", startedAt: 0, error: odd },
    ...Array.from({ length: 300 }, (_, run) => ({ ...asking, run: String(run) })),
  ];
  const keys = fc.array(fc.constantFrom("up", "down", "G", "g", "pagedown", "/", "b", "enter", "escape"));
  const size = fc.record({ width: fc.integer({ min: 1, max: 200 }), height: fc.integer({ min: 1, max: 50 }) });
  const property = fc.property(fc.constantFrom(undefined, [], rows), keys, size, (all, names, size) => {
    const list = Object.assign(new RunList(), { all });
    for (const name of names) list.press({ name, text: name.length === 1 ? name : undefined });
    const { lines } = drawOverview(list, size, Date.now());
    expect(lines.map((line) => stringWidth(line))).toEqual(Array(size.height).fill(size.width));
    expect(lines.join("").replaceAll("\x1b[", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  });
  await fc.assert(property, { numRuns: 40 });
});

test("the selection stays on its run when the order changes", () => {
  const [a, b, c] = ["a", "b", "c"].map((run) => rowAfter(run));
  const list = Object.assign(new RunList(), { all: [a, b] });
  list.press({ name: "down" });
  list.all = [b, c, a];
  expect(list.press({ name: "enter" })).toEqual({ open: "b" });
});

test("a person hears a question in watch --all, opens its run, answers and comes back", async () => {
  const world = await createWorld([hold(), call("ask", { question: "Which port?" }), "done"]);
  const terminal = openTerminal(world, ["watch", "--all"], { columns: 80, rows: 24 });
  await terminal.shows("There are no runs yet");
  const id = (await world.brood("run", "Serve", "--detach")).stdout.trim();
  const [lines, single] = [world.start("watch", "--all"), openTerminal(world, ["watch"])];
  await Promise.all([terminal.shows("● running"), single.shows("● running")]);
  const bells = [terminal.listenForBells(), single.listenForBells()];
  world.write("go", "");
  await terminal.shows("Agent 1 asks: Which port?");
  await expect.poll(() => bells.map((count) => count())).toEqual([1, 1]);
  terminal.press("Enter");
  await terminal.shows("q all runs");
  terminal.press("a");
  await terminal.shows("confirm");
  terminal.type("80");
  terminal.press("Enter");
  await terminal.shows("succeeded");
  terminal.press("q");
  await terminal.shows(`› ${id} ✓ succeeded`);
  terminal.press("q");
  expect([await terminal.exited(), terminal.isRestored(), bells[0](), bells[1]()]).toEqual([0, true, 1, 1]);
  const { stdout } = await lines.exited;
  expect(stdout).toContain(`${id}  asks        Serve | Agent 1 asks: Which port?\n`);
  expect(stdout).toMatch(/succeeded {3}Serve\n$/);
});
