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
} from "node:fs";
import { expect, test } from "vitest";
import { forbidding, workbench } from "./workbench.ts";

test("missing folders are made, and no draft is left", async () => {
  const bench = workbench();
  expect(await bench.text("write", { path: "a/b/c", content: "é" })).toBe("Created a/b/c (2 bytes).");
  expect([bench.content("a/b/c"), readdirSync(bench.at("a/b"))]).toEqual(["é", ["c"]]);
});

test("the old file is never written into, so a kill cannot leave half of it", async () => {
  const bench = workbench({ file: "old" });
  const old = openSync(bench.at("file"));
  await bench.run("write", { path: "file", content: "new" });
  expect([readFileSync(old, "utf8"), bench.content("file")]).toEqual(["old", "new"]);
  closeSync(old);
});

test("a link stays a link, and its target keeps its mode", async () => {
  const bench = workbench({ script: "old" });
  chmodSync(bench.at("script"), 0o775);
  symlinkSync("script", bench.at("link"));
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
  await expect(bench.run("write", { path: "file", content: "new" })).rejects.toThrow(/permission denied/);
  expect(bench.content("file")).toBe("old");
});

test("a call that times out while it waits for the lock writes nothing", async () => {
  const bench = workbench({ file: "old" });
  const waiting = { lockFile: () => new Promise(() => {}), signal: AbortSignal.timeout(1) };
  await expect(bench.run("write", { path: "file", content: "new" }, waiting)).rejects.toThrow(/timeout/);
  expect(bench.content("file")).toBe("old");
});
