import * as fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { verdictOf } from "../../cli/output/verdict.ts";
import { renderSummary } from "../../dashboard/report/summary.ts";
import { call, httpError } from "../support/model.ts";
import { createStory } from "../support/story.ts";
import { createWorld } from "../support/world.ts";
import { oddText } from "./odd-text.ts";

const markdown = new MarkdownIt({ html: true, linkify: true });
const NO_WORK = { run: "r1", files: [], notes: [], unmerged: [], hasUndone: false };
const render = (story, work = {}) =>
  renderSummary(story.view, { summarizeWork: async () => ({ ...NO_WORK, ...work }), verdictOf });

/** A run with `text` in every place that is not Brood's own, and `count` of all that a summary lists. */
function summaryWith(text, kind, count = 2) {
  const story = createStory();
  const many = (make) => Array.from({ length: count }, (_, index) => make(String(index + 1)));
  const plan = { kind, task: text, file: `/project/${text}`, jobs: many(() => ({ task: text, id: text })) };
  many(() => story.run({ plan })({ status: "suspended", cause: "auth", message: text }));
  const endRun = story.run({ flags: { name: text } });
  many((agent) => {
    story.create(agent, text, { worktree: { path: "/trees/a", cwd: "/trees/a", branch: text } });
    story.create(`${agent}.1`, text, { name: text });
    story.add("agent.ended", { agent: `${agent}.1`, status: "failed", cause: "loop", message: text });
    story.add("worktree.closed", { agent, files: [text, text] });
    story.add("changes.landed", { agent, branch: text });
    const end = agent === "1" ? { status: "succeeded", result: text } : { status: "failed", message: text };
    story.add("agent.ended", { agent, ...end });
    story.add("message.queued", { agent, from: "person", text: agent + text });
    story.add("warning", { message: agent + text });
  });
  endRun({ status: "failed", message: text, result: text, unavailableServers: [text] });
  return render(story, {
    files: many(() => ({ path: text, change: "added", added: 1, removed: 0 })),
    notes: many(() => text),
    unmerged: [{ agent: "0", branch: text, files: 3 }],
    lastCheck: { agent: "1", tool: "verify", command: text, cwd: text, status: "error", exitStatus: 1 },
  });
}

/** The rendered page, with what is inside code taken out. */
const skeletonOf = (text) => markdown.render(text).replace(/(<code[^>]*>)[^<]*/g, "$1");

const HOSTILE = [
  ...["@octocat", "@org/team", "&#64;octocat", "#12", "GH-12", "fixes owner/repo#1", "https://a.example/1", "www.a.io"],
  ...["![a](b)", "[a](b)", "[a]: b", "<img src=x>", "</table>", "<!--", "`", "```", "~~~", "|", "\\", "# a", "==="],
  ...["::error::a", "##[error]", "@", "#", ":", "<", "!", "[", "\x1b[0m", " ", "- ", "*", "$", "\u2028", "\x85", "\v"],
];

test.for(["task", "batch"])("no text changes the shape of a %s's summary, or acts in it", async (kind) => {
  const expected = skeletonOf(await summaryWith("plain", kind));
  expect(expected).not.toContain("plain");
  const property = fc.asyncProperty(oddText(...HOSTILE), fc.boolean(), async (odd, isFirst) => {
    const raw = await summaryWith(isFirst ? `${odd.slice(0, 150).replaceAll("/", "/ ")}x` : `x${odd}x`, kind);
    expect(skeletonOf(raw)).toBe(expected);
    expect(raw).not.toMatch(/@\w|#\d|gh-\d|:\/\/|www\.|!\[|\]\(|<[a-z/!]|##\[|^\s*::|^\s*# |[^\P{Cc}\n\t]|\u2028/imu);
    expect(raw.match(/```|~~~/g) ?? []).toHaveLength(kind === "task" ? 2 : 0);
  });
  await fc.assert(property, { seed: 15, numRuns: 150 });
});

test("ordinary words stay as they are, and code keeps its look", async () => {
  const raw = await summaryWith("Fixed the-parser in src/a_b.ts: `a|b` & c < d", "batch");
  expect(raw).toContain("Fixed the-parser in src/a_b.ts");
  expect(markdown.render(raw)).toContain("<td><code>Fixed the-parser in src/a_b.ts: `a|b` &amp; c &lt; d</code></td>");
});

test.for(["task", "batch"])("a %s with too much of everything fits, and says what it left out", async (kind) => {
  for (const piece of ["語", "`"]) {
    const raw = await summaryWith(piece.repeat(30_000), kind, 150);
    expect(Buffer.byteLength(raw)).toBeLessThan(60_000);
    expect(raw.match(/^Left out: /gm)).toHaveLength(8);
  }
});

test("a 4 MB answer fills the room", async () => {
  const raw = await render(createStory().tell(() => {}, { result: "語".repeat(1_398_000) }));
  const shown = raw.match(/語/g).length;
  expect([Buffer.byteLength(raw) < 60_000, shown > 19_000]).toEqual([true, true]);
  expect(raw).toContain(`Left out: its last ${(1_398_000 - shown).toLocaleString("en")} characters.`);
});

test("of 100,000 tasks, failures come first and the rest are counted", async () => {
  const story = createStory();
  const jobs = Array.from({ length: 100_000 }, (_, index) => ({ task: `Task ${index}` }));
  const endRun = story.run({ plan: { kind: "batch", file: "/project/tasks.csv", jobs } });
  for (let number = 1; number <= 3000; number++) {
    const end = number === 3000 ? { status: "failed", cause: "turns" } : { status: "succeeded", result: "Done" };
    story.create(String(number), "Task");
    story.add("agent.ended", { agent: String(number), ...end });
  }
  endRun({ status: "suspended", cause: "budget" });
  const raw = await render(story);
  const rows = raw.match(/^\| `.*/gm);
  expect(Buffer.byteLength(raw)).toBeLessThan(60_000);
  expect(rows[0]).toBe("| `3000` | `Task 2999` | ✕\u00a0failed | `turns` | $0.00 |");
  expect(raw).toContain("2,999 succeeded, 1 failed, 97,000 suspended.");
  expect(raw).toContain(`Left out: ${(100_000 - rows.length).toLocaleString("en")} more (`);
  expect(raw).toContain("then: brood resume r1");
});

test("Brood's messages lose the machine's paths", async () => {
  const message = "/project/a.yaml:3, /project-b/c/d.ts, '/srv/store/runs/x' and file:///opt/e.js; see a/b/c";
  const raw = await render(createStory().tell((story) => story.add("warning", { message })));
  expect(raw).toContain("- `./a.yaml:3, …/d.ts, '…/x' and …/e.js; see a/b/c`");
});

test("the command writes a real batch's summary where it is asked to", async () => {
  const world = await createWorld(
    { Write: [call("write", { path: "a.txt", content: "a\n" }), "Wrote it"], Bad: [httpError(400, "No")] },
    { git: true, files: { "tasks.csv": "id,task\nweb,Write\napi,Bad\n" } },
  );
  await world.brood("batch", "tasks.csv", "--worktree", "--verify", "test -e a.txt", "--name", "move");
  const { stdout } = await world.brood("report", "--format", "md");
  expect(stdout).toMatch(/^## ✕ Brood run `move` failed\n\n`2 tasks from tasks.csv`/);
  expect(stdout).toMatch(/\| `web` \| `Write` \| ✓\ssucceeded \| `Wrote it` \|.*\n\| `api` .* `bad_request: .*No/);
  expect(stdout).toMatch(/\| `web`, agent `1` \| `a.txt` \| not merged, on `brood\//);
  expect(stdout).toContain("By agent `1`: `test -e a.txt` exited 0.");
  expect(stdout).not.toContain(world.folder);

  await world.brood("merge", "last");
  expect(await world.brood("report", "-o", "run.MD")).toMatchObject({ status: 0, stdout: "" });
  expect(world.read("run.MD")).toMatch(/\| `a.txt` \| added \| \+1 -0 \|.*\| `a.txt` \| merged \|/s);
  expect(await world.brood("report")).toMatchObject({ status: 2, stderr: expect.stringContaining("-o FILE") });
  const unknown = await world.brood("report", "--format", "pdf");
  expect(unknown).toMatchObject({ status: 2, stderr: expect.stringContaining("--format html or --format md") });
});

test("a run that will be resumed by itself says why it stopped, and asks nothing of its reader", async () => {
  const story = createStory();
  const endRun = story.run({ keepAlive: { maxDelayMs: 1000, timeoutMs: null } });
  endRun({ status: "suspended", cause: "network", message: "No route" });
  const raw = await render({ view: { ...story.view, hasWatchdog: () => true } });
  expect(raw).toContain("`network: No route`\n\n`Run r1 is kept alive, and resumes now.`");
  expect(raw).not.toContain("brood resume");
});
