import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { workbench } from "./workbench.ts";

test.each([
  [
    "a\nIt\u2019s 5\u00a0km\n",
    "It's 5 km",
    /line 2 .*has `\u2019` \(U\+2019\), `\u00a0` \(U\+00A0\) where you wrote `'` \(U\+0027\), ` ` \(U\+0020\)/,
  ],
  ['say "hi"\r\nnow\r\n', "\u201chi\u201d\nnow", /line 1 .*has `"` \(U\+0022\) where you wrote `\u201c` \(U\+201C\)/],
  ["zero\u200bwidth", "zerowidth", /also has `\u200b` \(U\+200B\)/],
  ["cafe\u0301 au lait", "caf\u00e9 au", /U\+0301.* where you wrote .*U\+00E9/],
  ["wait\u2026 1\u20132", "wait... 1-2", /U\+2026.*U\+2013/],
])("an edit of %j that quotes %j is told what differs", async (file, oldText, reason) => {
  const bench = workbench({ file });
  await expect(bench.run("edit", { path: "file", edits: [{ oldText, newText: "x" }] })).rejects.toThrow(reason);
  expect(bench.content("file")).toBe(file);
});

test.each([
  ["read", { path: "Bob's/at 9 AM.txt" }],
  ["edit", { path: "Bob's/at 9 AM.txt", edits: [{ oldText: "a", newText: "b" }] }],
  ["write", { path: "Bob's/new.txt", content: "b" }],
  ["ls", { path: "Bob's" }],
  ["bash", { command: "touch new", cwd: "Bob's" }],
])("%s is told of the path that only looks like its own", async (tool, args) => {
  const bench = workbench({ "Bob\u2019s/at 9\u202fAM.txt": "a" });
  await expect(bench.run(tool, args)).rejects.toThrow(/There is .*Bob\u2019s, whose name has `\u2019` \(U\+2019\)/);
  await expect(bench.run("read", { path: "Bob\u2019s/at 9 AM.txt" })).rejects.toThrow("U+202F");
  expect(readdirSync(bench.cwd)).toEqual(["Bob\u2019s"]);
});
