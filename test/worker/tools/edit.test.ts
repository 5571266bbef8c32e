import { symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyEdits } from "../../../worker/tools/files/apply-edits.ts";
import { workbench } from "./workbench.ts";

const editing = (path, ...pairs) => ({ path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });

test.each([
  ["dollar signs are literal", "a b", [["a", "$& $1 $$ $'"]], "$& $1 $$ $' b"],
  [
    "edits refer to the file as it was",
    "a b",
    [
      ["b", "a"],
      ["a", "b"],
    ],
    "b a",
  ],
  [
    "edits may touch",
    "ab",
    [
      ["a", "1"],
      ["b", ""],
    ],
    "1",
  ],
  ["CRLF is matched by LF, and new lines get it", "a\r\nb\r\n", [["a\nb", "x\ny\nz"]], "x\r\ny\r\nz\r\n"],
  ["LF is matched by CRLF, and stays", "a\nb\n", [["a\r\nb", "x\r\ny"]], "x\ny\n"],
  ["a last line with no ending follows the one before", "a\r\nb", [["b", "b\nc"]], "a\r\nb\r\nc"],
  ["mixed endings stay where they are", "a\r\nb\nc\r\nd\n", [["a\nb\nc\n", "A\nB\nC\n"]], "A\r\nB\nC\r\nd\n"],
  ["context keeps its endings when a line goes", "a\nb\r\nc\nd\r\n", [["a\nb\nc\nd\n", "a\nc\nd\n"]], "a\nc\nd\r\n"],
  ["the byte-order mark stays", "\uFEFFa", [["a", "b"]], "\uFEFFb"],
  ["a quoted byte-order mark stays too", "\uFEFFa", [["\uFEFFa", "b"]], "\uFEFFb"],
  ["characters that share bytes", "é 日本", [["é 日本", "è 日月"]], "è 日月"],
])("%s", async (_, before, pairs, after) => {
  const bench = workbench({ file: before });
  await bench.run("edit", editing("file", ...pairs));
  expect(bench.content("file")).toBe(after);
});

test("bytes that are not UTF-8 are left as they are", async () => {
  const bench = workbench({ file: Buffer.from("caf\xe9 old \xff\xfe", "latin1") });
  await bench.run("edit", editing("file", ["old", "new"]));
  expect(bench.content("file", "latin1")).toBe("caf\xe9 new \xff\xfe");
});

test.each([
  [
    [
      ["one", "1"],
      ["four", "4"],
    ],
    /No match for edits\[1\].*Read the file again/,
  ],
  [[["one\n  two", "x"]], /different white space/],
  [[["two", "2"]], /Several matches for edits\[0\].oldText, at lines 2, 3\./],
  [[["aa", "b"]], /Several matches/],
  [
    [
      ["ne\n", "x"],
      ["one", "y"],
    ],
    /edits\[1\] and edits\[0\] overlap/,
  ],
  [[["", "x"]], /is empty/],
])("%j changes nothing and says %s", async (pairs, reason) => {
  const bench = workbench({ file: "one\n\ttwo\ntwo aaa" });
  await expect(bench.run("edit", editing("file", ...pairs))).rejects.toThrow(reason);
  expect(bench.content("file")).toBe("one\n\ttwo\ntwo aaa");
});

test("a missing file points to write", async () => {
  await expect(workbench().run("edit", editing("file", ["a", "b"]))).rejects.toThrow(/does not exist. Use write/);
});

test("edits at once are all kept, through whichever name", async () => {
  const words = Array.from({ length: 12 }, (_, index) => `<w${index}>`);
  const bench = workbench({ file: words.join("\n") });
  symlinkSync("file", bench.at("link"));
  await Promise.all(
    words.map((word, n) => bench.run("edit", editing(n % 2 ? "file" : "link", [word, word.toUpperCase()]))),
  );
  expect(bench.content("file")).toBe(words.join("\n").toUpperCase());
});

test("an edit is a plain replacement, and what lies outside it is untouched", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "$", "\n", "\r\n"), maxLength: 8 });
  const plain = (text) => text.replaceAll("\r\n", "\n");
  const property = fc.property(text, text, text, text, text, (before, left, right, newText, after) => {
    const old = `${left}#${right}`;
    const result = applyEdits(Buffer.from(before + old + after), [{ oldText: plain(old), newText }]).toString();
    expect(plain(result)).toBe(plain(before + newText + after));
    expect(result.startsWith(before) && result.endsWith(after)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
