import { execFileSync } from "node:child_process";
import {
  chmodSync,
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { expect, test } from "vitest";
import { forbidding, numbered, workbench } from "./workbench.ts";

test("missing folders are made, and no draft is left", async () => {
  const bench = workbench();
  expect(await bench.text("write", { path: "a/b/c", content: "é" })).toBe("Created a/b/c (2 bytes).");
  expect([bench.content("a/b/c"), readdirSync(bench.at("a/b"))]).toEqual(["é", ["c"]]);
});

test("the old file is never written into, so a kill cannot leave half of it", async () => {
  const bench = workbench({ file: "old" });
  const old = openSync(bench.at("file"));
  await bench.run("read", { path: "file" });
  await bench.run("write", { path: "file", content: "new" });
  expect([readFileSync(old, "utf8"), bench.content("file")]).toEqual(["old", "new"]);
  closeSync(old);
});

test("a link stays a link, and its target keeps its mode", async () => {
  const bench = workbench({ script: "old" });
  chmodSync(bench.at("script"), 0o775);
  symlinkSync("script", bench.at("link"));
  await bench.run("read", { path: "script" });
  await bench.run("write", { path: "link", content: "new" });
  expect([readlinkSync(bench.at("link")), bench.content("script")]).toEqual(["script", "new"]);
  expect(statSync(bench.at("script")).mode & 0o777).toBe(0o775);
});

test("a link to nothing yet is judged and written where it points", async () => {
  const bench = workbench();
  symlinkSync("secret/new", bench.at("link"));
  await expect(bench.run("write", { path: "link", content: "x" }, forbidding("secret"))).rejects.toThrow("forbidden");
  await bench.run("write", { path: "link", content: "x" });
  expect(bench.content("secret/new")).toBe("x");
});

test.each([
  ["folder", /is a folder/],
  ["new/", /names a folder/],
  ["pipe", /not a regular file/],
  ["loop", /too many symbolic links/],
  ["knot", /too many symbolic links/],
])("%s is not replaced", async (path, reason) => {
  const bench = workbench({ "folder/file": "" });
  execFileSync("mkfifo", [bench.at("pipe")]);
  symlinkSync("loop", bench.at("loop"));
  symlinkSync("missing/../knot", bench.at("knot"));
  await expect(bench.run("write", { path, content: "x" })).rejects.toThrow(reason);
});

test.skipIf(process.getuid() === 0)("a read-only file is not replaced", async () => {
  const bench = workbench({ file: "old" });
  chmodSync(bench.at("file"), 0o444);
  await bench.run("read", { path: "file" });
  await expect(bench.run("write", { path: "file", content: "new" })).rejects.toThrow(/permission denied/);
  expect(bench.content("file")).toBe("old");
});

test("a call that times out while it waits for the lock writes nothing", async () => {
  const bench = workbench({ file: "old" });
  const waiting = { lockFile: () => new Promise(() => {}), signal: AbortSignal.timeout(1) };
  await expect(bench.run("write", { path: "file", content: "new" }, waiting)).rejects.toThrow(/timeout/);
  expect(bench.content("file")).toBe("old");
});

const read = (more = {}) => ["read", { path: "file", ...more }];
const edit = (oldText, newText) => ["edit", { path: "file", edits: [{ oldText, newText }] }];

test.each([
  ["nothing", [], /have not read it/],
  ["its start", [read()], /parts that you have not read/],
  ["all but a line", [read({ limit: 1000 }), read({ offset: 1002 })], /parts that you have not read/],
  ["a search", [["grep", { pattern: "." }]], /have not read it/],
  ["its start, and an edit", [read(), edit("2500\n", "x\n")], /has changed/],
  ["all, and then a command", [read(), read({ offset: 2000 }), ["bash", { command: "echo 0 >> file" }]], /has changed/],
])("a file is not replaced after %s", async (_, calls, reason) => {
  const bench = workbench({ file: numbered(2500) });
  for (const call of calls) await bench.run(...call);
  const before = bench.content("file");
  await expect(bench.run("write", { path: "file", content: "new" })).rejects.toThrow(reason);
  expect(bench.content("file")).toBe(before);
});

test.each([
  ["all its parts, in any order", numbered(2500), [read({ offset: 2000 }), read()]],
  ["a long line in parts", "é".repeat(30_000), [read(), read({ column: 49_877 })]],
  ["a read and an edit", "a\nb\n", [read(), edit("a", "c")]],
  ["a read and a command that left its bytes alone", "a", [read(), ["bash", { command: "touch file" }]]],
  ["nothing, if it is empty", "", []],
])("a file is replaced after %s", async (_, file, calls) => {
  const bench = workbench({ file });
  for (const call of calls) await bench.run(...call);
  for (const content of ["new", "newer"]) await bench.run("write", { path: "file", content });
  expect(bench.content("file")).toBe("newer");
});

test.each([
  ["\uFEFFa\r\n", "a\nb\n", "\uFEFFa\r\nb\r\n", ", keeping its CRLF line endings and byte-order mark."],
  ["a\n", "a\r\nb\r\n", "a\nb\n", ", keeping its LF line endings."],
  ["a\r\nb\nc\r\n", "a\nb\nnew\nc", "a\r\nb\nnew\r\nc", ", keeping its mixed line endings."],
  ["\uFEFFa", "\uFEFFb\r\n", "\uFEFFb\r\n", "bytes)."],
])("%j replaced by %j is %j", async (file, content, expected, said) => {
  const bench = workbench({ file });
  await bench.run(...read());
  expect((await bench.text("write", { path: "file", content })).endsWith(said)).toBe(true);
  expect(bench.content("file")).toBe(expected);
});

test("bytes that were not shown as they are, are not replaced", async () => {
  const bench = workbench({ file: Buffer.from("caf\xe9\n", "latin1") });
  await expect(bench.run("write", { path: "file", content: await bench.text(...read()) })).rejects.toThrow("not UTF-8");
  expect(bench.content("file", "latin1")).toBe("caf\xe9\n");
});

test("a save in the middle of the call is not overwritten", async () => {
  const bench = workbench({ file: "old" });
  const hasSeen = () => {
    writeFileSync(bench.at("file"), "the person's");
    return "all";
  };
  await expect(bench.run("write", { path: "file", content: "new" }, { hasSeen })).rejects.toThrow("someone else");
  expect([bench.content("file"), readdirSync(bench.cwd)]).toEqual(["the person's", ["file"]]);
});

test("[key] does not take the place of a key, but is ordinary text elsewhere", async () => {
  const secrets = { KEY: "sk-made-up-0123456789" };
  const bench = workbench({ file: `KEY=${secrets.KEY}\n` });
  await bench.run(...read());
  await expect(bench.run("write", { path: "file", content: "KEY=[key]\n" }, { secrets })).rejects.toThrow("real key");
  await expect(bench.run(...edit(secrets.KEY, "[key]"), { secrets })).rejects.toThrow("real key");
  await bench.run(...edit("\n", "\nvalues[key]\n"), { secrets });
  expect(bench.content("file")).toBe(`KEY=${secrets.KEY}\nvalues[key]\n`);
});
