import { stripVTControlCharacters } from "node:util";
import * as fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { drawMarkdown, drawMarkdownEnd } from "../../dashboard/terminal/views/markdown.ts";
import { expectCleanLines, oddText } from "./odd-text.ts";
import { dashboardOf, story } from "./story.ts";

const drawn = (text, width = 60) => stripVTControlCharacters(drawMarkdown(text, width).join("\n"));

test("marks become styles, and a link is text with its address", () => {
  const text =
    "# Plan\n\nUse **bold**, `a*b*c` and [the guide](https://example.com/g).\n\n> Quoted\n\n3. one\n   - two";
  expect(drawn(text)).toBe(
    "Plan\n\nUse bold, a*b*c and the guide (https://example.com/g).\n\n│ Quoted\n\n3. one\n    - two",
  );
  expect(drawMarkdown("**bold**", 60)).toEqual(["\x1b[1mbold\x1b[22m\x1b[0m"]);
});

test("a table's columns line up with wide characters, also when its cells are wrapped", () => {
  const lines = drawMarkdown("| 名前 | Note |\n|---|---|\n| 日本語 | a note that is too long for the room |", 30);
  expect(lines[0]).toContain("┌");
  expect(new Set(lines.map((line) => stringWidth(line))).size).toBe(1);
});

test.for([
  ["Before <!-- a comment --> <b>after</b>", "<!-- a comment --> <b>after</b>"],
  ["<!-- alone -->", "<!-- alone -->"],
  ["![a chart](chart.png)", "chart.png"],
  ["Done[^1]\n\n[^1]: unverified", "unverified"],
  ["| a |\n|---|\n| ls | wc |", "wc"],
  ['[a](b "its title")', "its title"],
  ["&#27;[2J and \x1b[2J", "&#27;[2J and ␛[2J"],
])("nothing of %j is hidden", ([text, shown]) => {
  expect(drawn(text)).toContain(shown);
});

test("JSON is indented, and keeps every character", () => {
  expect(drawn('{"glob":"*a*","n":[1]}')).toBe('{\n  "glob": "*a*",\n  "n": [\n    1\n  ]\n}');
  expect(drawn('{"id":12345678901234567890}')).toBe('{"id":12345678901234567890}');
});

test.for(["*a ", "_a ", "> ", "- ", "[a]("])("32,000 characters of %j do not hold up the screen", (piece) => {
  const began = performance.now();
  expect(drawn(piece.repeat(32_000 / piece.length))).toContain(piece.repeat(3));
  expect(performance.now() - began).toBeLessThan(3000);
});

test("a stream shows its end, and as it was written once its start may be missing", () => {
  const endOf = (text) => stripVTControlCharacters(drawMarkdownEnd(text, 60, 2).join("\n"));
  expect(endOf("- a\n- b\n- **c**")).toBe("… 1 earlier line\n- b\n- c");
  expect(endOf(`${"word\n".repeat(4000)}**c**`)).toMatch(/\*\*c\*\*$/);
});

test("the tree has the start of an answer with no marks", () => {
  const told = story();
  told.agent("1", "lead");
  told.end("1", "succeeded", { result: "## Done\n\nFixed **it**" });
  expect(dashboardOf(told).row("1")).toContain("Done Fixed it");
});

test("no answer breaks the screen", async () => {
  const marks = ["**", "_", "`", "\n```\n", "\n> ", "\n- ", "\n# ", "[a](http://b)", "|", "\n|-|-|\n", "<!--", "$"];
  await fc.assert(
    fc.property(oddText(...marks), fc.integer({ min: 24, max: 90 }), (text, width) => {
      const told = story();
      told.agent("1", "lead");
      told.reply("1", text);
      told.liveOutput.tails[told.ask("1")] = text;
      const size = { width, height: 60 };
      expectCleanLines(dashboardOf(told, size).frame().lines, size);
    }),
    { seed: 4, numRuns: 40 },
  );
});

test.for([
  "pkg/__init__.py and __proto__",
  "src/**/*.ts and lib/**/*.js",
  "*.test.* or **/a/**",
  "src/_app_/x and _a_.py",
  String.raw`C:\Users\me\.config and \\host\_x_`,
  String.raw`\d+\.\d+ and \*a\*`,
  "(.*)x(.*) and [a-z]*[0-9]*",
  "count(*) or count(*)",
  "2**8 + 2**9 and a*b*c",
  "~/a~ and ~/b",
])("%s is shown as written, in a text that is still drawn", (text) => {
  expect(drawn(`**See** ${text}\n\n\`${text}\``)).toBe(`See ${text}\n\n${text}`);
});

test("emphasis around a path or before punctuation is still a style", () => {
  expect(drawn("**src/a.ts**: (*one*), **Done.** _so_, **`b`**, ~~no~~ `C:\\`")).toBe(
    "src/a.ts: (one), Done. so, b, no C:\\",
  );
});
