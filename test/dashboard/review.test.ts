import * as fc from "fast-check";
import { expect, test } from "vitest";
import { REVIEW_BINDINGS } from "../../dashboard/terminal/input/bindings.ts";
import { expectCleanLines, oddText } from "./odd-text.ts";
import { dashboardOf, story } from "./story.ts";

const header = (path) => `diff --git a/${path} b/${path}\nindex 1111111..2222222 100644\n`;
const fileOf = (path, hunk = "-old\n+new\n", fields = {}) => ({
  path,
  change: "modified",
  added: 1,
  removed: 1,
  patch: Buffer.concat([Buffer.from(`${header("f")}--- a/f\n+++ b/f\n@@ -1 +1 @@\n`), Buffer.from(hunk)]),
  ...fields,
});
const numbered = (count, start) => Array.from({ length: count }, (_, n) => `${start}${n}.`);
const diffOf = (...files) => ({ files, notes: [] });
const UNCOUNTED = { added: null, removed: null };

function twoAgents() {
  const told = story();
  told.agent("1", "lead");
  told.agent("1.1", "fixer", "Fix it", { worktree: { path: "/w", branch: "brood/fixer" } });
  return told;
}

/** The diff of the isolated child, at 80x24. */
async function opened(diff, options = {}, told = twoAgents()) {
  const dashboard = dashboardOf(told, { width: 80, height: 24, ...options });
  if (options.mode === "converse") dashboard.press("tab");
  dashboard.press("down", "d");
  await dashboard.answer(diff);
  return dashboard;
}

const requestsOf = ({ asked }) => asked.map(({ name, request }) => [name, request]);

test("d lists the selected agent's files, the arrows go through their patches, and escape goes back", async () => {
  const dashboard = dashboardOf(twoAgents(), { width: 80, height: 24 });
  const { press, screen, answer, frame, selected } = dashboard;
  press("down", "d");
  expect(screen()).toMatch(/Diff of 1\.1 fixer.*Reading the diff/s);
  expect(requestsOf(dashboard)).toEqual([["diff", { agent: "1.1" }]]);
  await answer(
    diffOf(
      fileOf("a.js", "--- a comment\n+++ counter\n"),
      fileOf("b.png", "", {
        ...UNCOUNTED,
        change: "added",
        patch: Buffer.from(`${header("b")}GIT binary patch\nliteral 3\nKcmZQzWC8#H2LJ>B\n`),
      }),
      fileOf("c.bin", "", { ...UNCOUNTED, change: "deleted", patch: new Uint8Array() }),
    ),
  );
  expect(screen()).toMatch(
    /3 files \+1 -1.*❯ modified a\.js +\+1 -1.*added +b\.png +binary.*deleted +c\.bin +not recorded/s,
  );
  expect(frame().lines.join("\n")).toContain("\x1b[31m--- a comment");
  expect(frame().lines.join("\n")).toContain("\x1b[32m+++ counter");
  press("right");
  expect(screen()).toMatch(/❯ added.*A binary file/s);
  expect(screen()).not.toMatch(/literal|KcmZ/);
  press("right", "right");
  expect(screen()).toMatch(/3 of 3.*not on record/s);
  press("escape");
  expect(selected()).toBe("1.1");
});

test("a patch scrolls, and the next file starts at its top", async () => {
  const hunk = `${numbered(100, "+line-").join("\n")}\n`;
  const { press, screen } = await opened(diffOf(fileOf("a", hunk), fileOf("b", hunk)));
  expect(screen()).toMatch(/line-0\..*more below/s);
  press("down", "down");
  expect(screen()).not.toContain("line-0.");
  press(...Array(8).fill("pagedown"));
  expect(screen()).toContain("line-99.");
  expect(screen()).not.toContain("more below");
  press("g");
  expect(screen()).toContain("line-0.");
  press("G", "right");
  expect(screen()).toContain("line-0.");
});

test("a change of mode, of line ends or of colour codes shows, and so do bytes that are no UTF-8", async () => {
  const { press, screen } = await opened(
    diffOf(
      fileOf("a", Buffer.from("-caf\xe9\n+caf\xe9\x1b[8m\r\n", "latin1")),
      fileOf("b", "", { patch: Buffer.from("diff --git a/b b/b\nold mode 100644\nnew mode 100755\n") }),
    ),
  );
  expect(screen()).toContain("+caf\ufffd␛[8m␍");
  press("right");
  expect(screen()).toContain("new mode 100755");
});

test("notes show above the files, on a tiny terminal as a count, and n has all of them", async () => {
  const diff = { files: [fileOf("a")], notes: numbered(60, "Note ") };
  const { press, screen } = await opened(diff);
  expect(screen()).toMatch(/60 notes.*Note 0\..*57 more lines.*n read all.*\+new/s);
  press("n", "G");
  expect(screen()).toContain("Note 59.");
  press("escape");
  expect(screen()).toContain("+new");
  expect((await opened(diff, { width: 24, height: 8 })).screen()).toMatch(/\+new.*60 notes/s);
});

test("an empty diff says so with its notes, and one that cannot be read says why until r reads it", async () => {
  const { press, screen, answer } = await opened(new Error("git is not installed"));
  expect(screen()).toMatch(/cannot be read.*git is not installed/s);
  press("r");
  await answer({ files: [], notes: ["Commands were not watched."] });
  expect(screen()).toMatch(/No changes to show.*Commands were not watched/s);
});

test("a reply that comes after its diff was closed, or read again, is ignored", async () => {
  const { press, screen, answer, asked } = dashboardOf(twoAgents());
  press("d", "escape", "d", "escape");
  await answer(diffOf(fileOf("stale")), asked[0]);
  expect(screen()).not.toContain("Diff of");
  press("down", "d");
  await answer(diffOf(fileOf("stale")), asked[1]);
  expect(screen()).toMatch(/Diff of 1\.1.*Reading the diff/s);
  press("u", "y");
  await answer({ files: [], message: "Undone" });
  await answer(diffOf(fileOf("fresh")));
  await answer(diffOf(fileOf("stale")), asked[2]);
  press("escape");
  expect(screen()).toContain("❯ modified fresh");
});

test.each([
  ["lines", "+x\n".repeat(10_000_000)],
  ["one line", `+${"x".repeat(30_000_000)}\n`],
])("of 50,000 files only the selected one is decoded, and 30 MB in %s are cut with a word", async (_, hunk) => {
  const untouched = new Proxy(new Uint8Array(), { get: () => expect.unreachable() });
  const others = numbered(49_999, "file-").map((path) => ({
    path,
    change: "added",
    added: 1,
    removed: 0,
    patch: untouched,
  }));
  const { press, screen } = await opened(diffOf(fileOf("big", hunk), ...others));
  expect(screen()).toMatch(/50000 files.*This patch is cut\. `brood diff r1 1\.1` has all of it/s);
  press("G");
  expect(screen()).toContain("Cut here. `brood diff r1 1.1`");
});

test("a large binary patch is not said to be cut, unless another patch follows it", async () => {
  const binary = `${header("a")}GIT binary patch\n${`${"z".repeat(66)}\n`.repeat(30_000)}`;
  const files = [binary, binary + header("a")].map((text) => fileOf("a", "", { patch: Buffer.from(text) }));
  const { press, screen } = await opened(diffOf(...files));
  expect(screen()).not.toContain("is cut");
  press("right");
  expect(screen()).toMatch(/is cut.*A binary file/s);
});

test.each([
  ["m", "Merge", ["merge", { agent: "1.1" }]],
  ["u", "Undo", ["undo", { agent: "1.1" }]],
  ["U", "Redo", ["undo", { agent: "1.1", redo: true }]],
])("%s asks first, shows all of its outcome, and reads the diff again", async (key, verb, request) => {
  const dashboard = await opened(diffOf(fileOf("a"), fileOf("b")));
  const { press, screen, answer } = dashboard;
  press("right", key, key, "enter");
  expect(screen()).toContain(`${verb} the work of 1.1 fixer?`);
  press("n", key, "escape");
  expect(dashboard.asked).toHaveLength(1);
  press(key, "y", "escape", key, "y");
  expect(screen()).toContain(`The ${verb.toLowerCase()} of 1.1 is under way`);
  await answer({ files: [], message: ["Changed 90 files", ...numbered(90, "- file-")].join("\n") });
  await answer(diffOf(fileOf("0"), fileOf("a"), fileOf("b")));
  expect(requestsOf(dashboard).slice(1)).toEqual([request, ["diff", { agent: "1.1" }]]);
  expect(screen()).toMatch(/Changed 90 files.*more below/s);
  press("G");
  expect(screen()).toContain("file-89.");
  press("escape");
  expect(screen()).toMatch(/3 files.*❯ modified b/s);
});

test("a refusal stays until it is dismissed", async () => {
  const { press, screen, answer } = await opened(diffOf(fileOf("a")));
  press("m", "y");
  await answer(new Error("These files conflict:\n- a"));
  press("down", "m", "x");
  expect(screen()).toMatch(/✗ The merge of 1\.1 did not work.*These files conflict:.*- a/s);
  press("enter");
  expect(screen()).not.toContain("conflict");
});

test("an agent without a worktree is offered no merge, and the keys of the tree do nothing in its diff", async () => {
  const { press, screen, answer, effects, asked } = dashboardOf(twoAgents());
  press("d");
  await answer(diffOf(fileOf("a")));
  expect(screen()).toMatch(/scroll {2}u undo/);
  press("x", "y", "X", "y", "m");
  expect(screen()).toContain("Agent 1 has no worktree");
  press("y");
  expect([effects, asked.length]).toEqual([[], 1]);
});

test("a question still comes to the front of a diff, and a answers it", async () => {
  const told = twoAgents();
  const { press, screen, effects } = await opened(diffOf(fileOf("a")), { mode: "run" }, told);
  told.add("request.opened", { agent: "1", request: "7", kind: "question", text: "Which port?" });
  expect(screen()).toMatch(/\+new.*Which port\?/s);
  press(..."a80", "enter");
  expect(effects).toEqual([{ action: "answer", request: "7", text: "80" }]);
});

test("in a conversation d is text until tab, no message can be sent during an undo, and one closes the diff", async () => {
  const { press, screen, answer, asked, effects } = dashboardOf(twoAgents(), { mode: "converse" });
  press("d");
  expect(asked).toEqual([]);
  press("backspace", "tab", "d", "u", "y", "tab", "enter");
  expect(effects).toEqual([]);
  await answer({ files: [], message: "Undone" });
  press("tab", "o", "enter");
  expect(effects).toEqual(["o"]);
  expect(screen()).not.toContain("Diff of");
});

test("a merge long after the end leaves the run's state, time and timeline as they were", () => {
  const told = twoAgents();
  told.ask("1");
  told.wait(5);
  told.add("run.ended", { status: "suspended" });
  const { press, screen } = dashboardOf(told);
  press("t");
  const before = screen();
  told.wait(3600);
  told.add("changes.applying", { agent: "1.1", folder: "staging", files: [], versions: [] });
  told.add("changes.merged", { agent: "1.1", folder: "staging", files: [], versions: [] });
  expect(screen()).toBe(before);
});

test("the help of the diff has room for every key at 80x24", async () => {
  const { press, screen } = await opened(diffOf());
  press("?");
  for (const { help = "" } of REVIEW_BINDINGS) expect(screen()).toContain(`${help} `);
});

test("whatever the text, the keys and the size, a diff fills the screen exactly and holds no code but styles", async () => {
  const text = oddText("a/", "\n+");
  const keys = fc.array(fc.constantFrom(...REVIEW_BINDINGS.flatMap(({ keys }) => keys)), { maxLength: 5 });
  const size = fc.record({ width: fc.integer({ min: 20, max: 220 }), height: fc.integer({ min: 6, max: 40 }) });
  const modes = fc.constantFrom("watch", "converse");
  const property = fc.asyncProperty(text, keys, size, modes, async (text, keys, size, mode) => {
    const diff = { files: [fileOf(text, text), fileOf("b", "", { patch: Buffer.from(text) })], notes: [text, text] };
    const { frame, press, answer } = await opened(diff, { ...size, mode });
    const check = () => expectCleanLines(frame().lines, size);
    for (const key of [...keys, "u", "y"]) {
      check();
      press(key);
    }
    await answer(new Error(text));
    check();
  });
  await fc.assert(property, { seed: 4, numRuns: 60 });
});
