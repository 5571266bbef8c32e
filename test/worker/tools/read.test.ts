import { execFileSync } from "node:child_process";
import { appendFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { numbered, workbench } from "./workbench.ts";

test.each([
  ["a\nb\n", {}, "a\nb\n"],
  ["\uFEFFa\n", {}, "a\n"],
  ["", {}, "[The file is empty.]"],
  ["a\nb\nc", { offset: 2 }, "b\nc"],
  ["a\nb\nc", { offset: 0, limit: 3 }, "a\nb\nc"],
  ["a\nb\nc\n", { offset: 2, limit: 1 }, "b\n[Lines 2-2. Continue with offset=3.]"],
  ["a\n\n\nd\n", { offset: 3, limit: 2 }, "\nd\n"],
])("%j read with %j gives %j", async (content, args, expected) => {
  expect(await workbench({ file: content }).text("read", { path: "file", ...args })).toBe(expected);
});

test.each([
  ["many lines", numbered(4500)],
  ["wide lines", `${"日本語".repeat(100)}\r\n`.repeat(200)],
  ["a line longer than a result", `first\na${"🐣".repeat(40_000)}\nlast\n`],
  ["a long line that is not UTF-8", Buffer.alloc(70_000, 0xe9)],
  ["a line that only just does not fit", `${"x".repeat(49_950)}\n${"y".repeat(100)}`],
])("following the notices gives all of a file with %s", async (_, content) => {
  const bench = workbench({ file: content });
  let seen = "";
  let pages = 0;
  for (let from = {}; from; pages++) {
    const text = (await bench.text("read", { path: "file", ...from })).replace(/\n\[This text is not UTF-8.*/, "");
    const [notice, offset, column] = /\[Line.*offset=(\d+)(?:, column=(\d+))?\.\]$/.exec(text) ?? [""];
    seen += text.slice(0, text.length - notice.length - (column ? 1 : 0));
    from = offset && { offset: Number(offset), column: Number(column ?? 1) };
  }
  expect(pages).toBeGreaterThan(1);
  expect(seen).toBe(content.toString());
});

test("a file larger than any buffer gives its start, and a search for a far line can be stopped", async () => {
  const bench = workbench({ huge: numbered(400_000) });
  truncateSync(bench.at("huge"), 2 ** 36);
  appendFileSync(bench.at("huge"), "\nend");
  expect(await bench.lines("read", { path: "huge", offset: 399_999, limit: 2 })).toEqual(["399999", "400000"]);
  const signal = AbortSignal.timeout(20);
  await expect(bench.run("read", { path: "huge", offset: 400_002 }, { signal })).rejects.toThrow(/timeout/);
});

test.each([
  [{ path: "missing" }, /missing does not exist/],
  [{ path: "." }, /is a folder.*ls/],
  [{ path: "pipe" }, /not a regular file/],
  [{ path: "program" }, /binary file \(5 bytes\)/],
  [{ path: "short", offset: 3 }, /past the file's last line, 2/],
])("%j is refused with %s", async (args, reason) => {
  const bench = workbench({ program: "\x7fELF\0", short: "a\nb\n" });
  execFileSync("mkfifo", [bench.at("pipe")]);
  await expect(bench.run("read", args)).rejects.toThrow(reason);
});
