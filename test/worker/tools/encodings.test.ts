import { expect, test } from "vitest";
import { workbench } from "./workbench.ts";

const LATIN1 = Buffer.from("size=Größe\ngreeting=hello\n", "latin1");
const UTF16 = Buffer.from("\uFEFFhello\n", "utf16le");
const edit = (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }];

test.for([
  [edit("latin1", "hello", "grüß dich"), "two encodings"],
  [edit("latin1", "e\ngreeting", "x\ngreeting"), "half of a character"],
  [edit("utf16", "h", "j"), "UTF-16"],
  [edit("utf8", "hello", "\ud83d"), "surrogate"],
  [["write", { path: "new", content: "\ud83d" }], "surrogate"],
  [["grep", { pattern: "hello", path: "utf16" }], "was not searched"],
])("%j is refused: %s", async ([call, cause]) => {
  const bench = workbench({ latin1: LATIN1, utf16: UTF16, utf8: "hello" });
  await expect(bench.run(...call)).rejects.toThrow(cause);
  expect(["latin1", "utf16"].map((name) => bench.content(name, null))).toEqual([LATIN1, UTF16]);
});

test("read says when its text is not UTF-8, even of a file that fills a result", async () => {
  const full = Buffer.concat([LATIN1, Buffer.from("a\n".repeat(1998))]);
  const bench = workbench({ latin1: LATIN1, full, utf8: "a real \uFFFD\n" });
  expect(await bench.text("read", { path: "latin1" })).toMatch(/hello\n\[This text is not UTF-8/);
  expect(await bench.text("read", { path: "full" })).toMatch(/not UTF-8.*\n.*offset=1999/);
  expect(await bench.text("read", { path: "utf8" })).toBe("a real \uFFFD\n");
});

test("grep counts the files whose encoding may hide a match", async () => {
  const bench = workbench({ latin1: LATIN1, utf16: UTF16, utf8: "Größe\n" });
  const notice = "[Files that are not UTF-8, so matches may be missing:";
  expect(await bench.text("grep", { pattern: "Größe" })).toBe(`utf8:1:Größe\n${notice} 2.]`);
  expect(await bench.text("grep", { pattern: "hello" })).toBe(`latin1:2:greeting=hello\n${notice} 1.]`);
});

test("no character of a name begins a line in a list", async () => {
  const bench = workbench({ "a\r\u2028\x85b": "text" });
  const shown = String.raw`"a\r\u2028\u0085b"`;
  expect(await bench.text("ls", {})).toBe(shown);
  expect(await bench.text("grep", { pattern: "text" })).toBe(`${shown}:1:text`);
});
