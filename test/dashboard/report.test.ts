import { expect } from "vitest";
import { needs } from "../support/needs.ts";
import { createStory, USAGE } from "../support/story.ts";
import { expectUsable, linesOf, overflowing, rows, visit } from "./report-page.ts";
import { reportOf } from "./story-report.ts";

const test = needs("chromium");
const open = async (story) => visit(await reportOf(story));

function eventfulRun() {
  return createStory().tell((story) => {
    story.reply("1", "I will ask for help.");
    story.delegate("1.1", "Fix the parser", () => {
      story.request("1.1")({ status: "error", failure: { cause: "stall", message: "No bytes for 2m" } });
      story.add("recovery", { agent: "1.1", cause: "stall", action: "retry", delayMs: 2000, message: "No bytes" });
      story.request("1.1", { model: "local/qwen" })({ usage: { ...USAGE, cost: 0.03 } });
      story.call("1.1", "edit", { path: "src/parse.ts", edits: [{ oldText: "a\nb\n", newText: "a\nc\n" }] })();
      story.call("1.1", "edit", { path: "/project/src/parse.ts", edits: [null] })();
      story.call("1.1", "write", { path: "refused.txt" })({ status: "error" });
      story.call("1.1", "write", { path: "/tmp/notes.txt" })({ status: "interrupted" });
    });
    const worktree = { path: "/trees/a", cwd: "/trees/a", branch: "brood/a" };
    story.create("1.2", "Write docs", { worktree });
    story.add("worktree.closed", { agent: "1.2", files: ["docs/a.md"] });
    story.add("agent.ended", { agent: "1.2", status: "failed", cause: "turns" });
    story.add("worktree.merged", { agent: "1.2", toolCallId: "merge", commit: "abc", files: ["docs/a.md"] });
    story.add("agent.compacted", { agent: "1", summary: "Help was asked for.", keep: 0 });
  });
}

test("it gives the outcome, the tree, the costs, the recoveries and the files", async () => {
  const page = await open(eventfulRun());
  expect(await page.innerText("#outcome")).toMatch(/succeeded\s+Fix the tests.*\$0\.040.*Answer\s+Fixed/s);
  expect(await rows(page, "#agents")).toEqual([
    "1 lead Fix the tests ✓ succeeded 1.3k $0.010",
    "1.1 general Fix the parser ✓ succeeded 1.3k $0.030",
    "1.2 general Write docs ✕ failed: turns – –",
  ]);
  expect(await page.locator(".lane title").nth(1).textContent()).toMatch(/^model 200ms, tool 400ms/);
  expect(await rows(page, "#cost")).toEqual([
    "local/qwen 1 request 75% 1.2k 800 60 $0.030",
    "anthropic/sonnet 2 requests, 1 failed 25% 1.2k 800 60 $0.010",
    "1.1 general 75% 1.2k 800 60 $0.030",
    "1 lead 25% 1.2k 800 60 $0.010",
    "1.2 general 0% – – – –",
  ]);
  expect(await rows(page, "#recoveries")).toEqual(["1s stall: retry in 2s 1.1 general No bytes"]);
  expect(await rows(page, "#stops")).toEqual(["2s Agent 1.2 failed (turns) 1.2 general"]);
  expect(await rows(page, "#files")).toEqual([
    "/tmp/notes.txt 1.1 general perhaps written (interrupted)",
    "docs/a.md 1.2 general committed on brood/a, merged",
    "src/parse.ts 1.1 general edited ×2",
  ]);
});

test("a link unfolds a conversation, which shows edits as diffs and keeps what was compacted", async () => {
  const page = await open(eventfulRun());
  const original = page.getByText("I will ask for help.");
  expect(await original.isVisible()).toBe(false);
  await page.click('#agents a[href="#agent-1"]');
  await original.waitFor();
  await page.getByText("Compacted").click();
  await page.getByText("Help was asked for.").waitFor();

  await page.locator("#files a").last().click();
  await page.locator(":target del").waitFor();
  expect(await linesOf(page.locator(":target :is(del, ins)"))).toEqual(["- b", "+ c"]);
});

test("whatever an agent wrote stays text", async () => {
  const text = `"'></pre></title></style><b id=made onclick=x><img src=made.png><script>document.title=1</script>&amp;`;
  const work = (story) => {
    story.create("1.1", text, { name: text, history: [{ role: "user", from: "person", text }] });
    story.reply("1", text, { type: "reasoning", text });
    story.request("1", { model: text })({ status: "error", failure: { cause: "server", message: text } });
    story.add("recovery", { agent: "1", cause: "server", action: "fallback", model: text, message: text });
    story.add("warning", { message: text });
    const images = [{ mimeType: text, data: text }];
    story.call("1", text, { [text]: { markup: text }, markup: text })({ result: `\n${text}\x1b[2J`, images });
    story.call("1", "edit", { path: text, edits: [{ oldText: text, newText: "" }] })();
  };
  const page = await open(createStory().tell(work, { task: text, result: text }));
  expect(await page.locator("#made, img, script, [onclick]").count()).toBe(0);
  expect([await page.title(), await page.textContent("h1")]).toEqual([`${text} · Brood`, text]);
  expect(await page.locator("pre").allTextContents()).toContain(`\n${text}␛[2J`);
});

test("it follows the reader's light or dark setting, and is accessible in both", async () => {
  const page = await open(eventfulRun());
  await expectUsable(page);
  const isLightOnDark = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    const [text, ground] = await page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      return [color, backgroundColor].map((colour) => Number(colour.match(/\d+/)[0]));
    });
    return text > ground;
  };
  expect([await isLightOnDark("light"), await isLightOnDark("dark")]).toEqual([false, true]);
});

test("a run whose supervisor died says so, and the night until its resume is not counted", async () => {
  const story = createStory();
  const endDeadRun = story.run();
  story.create("1", "Work");
  const endDeadAttempt = story.attempt("1");
  const endDeadCall = story.call("1", "bash", { command: "make" });
  story.die();
  const dead = await open(story);
  expect(await dead.innerText("#outcome")).toMatch(/suspended.*supervisor died.*brood resume r1/s);
  expect(await rows(dead, "#stops")).toEqual([
    "200ms The supervisor died (crash) 1 lead Recorded 2026-03-01 12:00 UTC",
  ]);
  await dead.click("#stops a");
  expect(await dead.innerText("li:has(:target)")).toMatch(/bash make\s+unfinished/);

  story.wait(8 * 3600_000);
  endDeadCall({ status: "interrupted" });
  endDeadAttempt({ status: "interrupted" });
  endDeadRun({ status: "suspended", cause: "crash" });
  story.run()();
  expect(await (await open(story)).innerText(".figures")).toMatch(/Running time\s+300ms\s+1 resume/);
});

test("200 agents with long words fit a desktop and a phone, and the last is a click away", async () => {
  const story = createStory().tell((story) => {
    for (let child = 1; child < 200; child++) {
      story.delegate(`1.${child}`, "unbroken".repeat(50), () => {
        story.call(`1.${child}`, "write", { path: `${"deep/".repeat(40)}${child}` })({ result: "x".repeat(5000) });
        story.reply(`1.${child}`, `Answer ${child}.`);
      });
    }
  });
  const page = await open(story);
  expect(await page.locator(".lane").count()).toBe(200);
  await page.locator("#agents a").last().click();
  await page.getByText("Answer 199.").waitFor();
  expect(await overflowing(page)).toEqual([]);
  await page.setViewportSize({ width: 390, height: 800 });
  expect(await overflowing(page)).toEqual([]);
});

test("Markdown is rendered, and loads, hides and disguises nothing", async () => {
  const result = [
    "## Result\n\n| File | Risk |\n|---|--:|\n| a.js | **high** |",
    "![chart](https://a.example/c.png) [good](https://a.example/) [bad](javascript:alert(1)) [near](#cost)",
    "[unseen]: https://a.example/hidden",
    "<!-- a comment --> &#x202e; \u202eright",
  ].join("\n\n");
  const lossy = "| a |\n|---|\n| kept | extra |";
  const page = await open(createStory().tell((story) => story.reply("1", lossy), { result }));
  const answer = page.locator("#outcome .markdown");
  expect(await answer.locator("td.right strong").innerText()).toBe("high");
  expect(await answer.locator("a").evaluateAll((all) => all.map(({ href, rel }) => [href, rel]))).toEqual([
    ["https://a.example/c.png", "noreferrer"],
    ["https://a.example/", "noreferrer"],
  ]);
  expect(await answer.locator("img, h2, [style]").count()).toBe(0);
  expect(await answer.innerText()).toMatch(/\[bad\].*a\.example\/hidden.*a comment --> &#x202e; \ufffdright/s);
  expect(await page.textContent("#conversations")).toContain(lossy);
});

test("on a phone, a wide table's row is a list of its cells, each after its heading", async () => {
  const headings = ["File", '"><i>', ...Array.from({ length: 10 }, (_, column) => `Column ${column}`)];
  const result = [headings.with(0, "**File**"), headings.map(() => "-"), headings.map(() => "unbroken".repeat(9))]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
  const page = await open(createStory().tell(() => {}, { result }));
  await page.setViewportSize({ width: 390, height: 800 });
  const table = page.locator("#outcome .table");
  expect(await table.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0);
  expect(await table.locator("td").evaluateAll((cells) => cells.map(({ dataset }) => dataset.label))).toEqual(headings);
});
