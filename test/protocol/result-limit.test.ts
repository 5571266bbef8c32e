import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { keptOutputsIn } from "../../orchestrator/runs/kept-outputs.ts";
import { findKept } from "../../protocol/kept-output.ts";
import { limitOutput, limitResult } from "../../protocol/result-limit.ts";
import { numbered, workbench } from "../worker/tools/workbench.ts";

const store = (outputFolder, secrets = {}) => ({ outputFolder, secrets });

test.each(["", numbered(2000), "x".repeat(50_000)])("text %# is within the limits and comes back unchanged", (text) => {
  const { at } = workbench();
  expect(limitResult(text, store(at("out")))).toBe(text);
  expect(existsSync(at("out"))).toBe(false);
});

test.each([
  ["one line too many", numbered(2001)],
  ["one byte too many", "x".repeat(50_001)],
  ["only line ends", "\n".repeat(90_000)],
  ...["", "a", "ab", "abc"].map((lead) => [`emoji after "${lead}"`, lead + "🐣".repeat(20_000)]),
])("%s: the start is kept, and the whole is in a private file", (_, text) => {
  const { at } = workbench();
  const result = limitResult(text, store(at("out")));
  const [, start, path] = /^(.*)\n\[Cut .*: (\S+)\]$/s.exec(result);
  expect(Buffer.byteLength(result)).toBeLessThanOrEqual(50_000);
  expect(result.split("\n").length).toBeLessThanOrEqual(2000);
  expect(start.length).toBeGreaterThan(1900);
  expect(text.startsWith(start) && start.isWellFormed()).toBe(true);
  expect(readFileSync(path, "utf8")).toBe(text);
  expect([statSync(path).mode & 0o777, statSync(at("out")).mode & 0o777]).toEqual([0o600, 0o700]);
  expect(limitResult(result, store(at("out")))).toBe(result);
});

test("the same output gives the same result, and one that differs past the cut does not", () => {
  const { at } = workbench();
  const [first, again, other] = [3000, 3000, 3001].map((count) => limitResult(numbered(count), store(at("out"))));
  expect(first).toContain("Cut in line 2000 of 3000");
  expect(again).toBe(first);
  expect(other).not.toBe(first);
  expect(readdirSync(at("out"))).toHaveLength(2);
});

test("a folder that cannot be written loses only the copy", () => {
  const { at } = workbench({ file: "" });
  expect(limitResult(numbered(3000), store(at("file/out")))).toMatch(/^1\n2\n.*could not be saved \(ENOTDIR\)/s);
});

test("an ending is never cut off, and a key is in neither the file nor half of it in the result", () => {
  const { at } = workbench();
  const key = "sk-made-up-0123456789";
  const text = `${key} `.repeat(9000);
  const result = limitResult(text, store(at("out"), { KEY: key }), "\n\nIts work is on a branch.");
  expect(result).toMatch(/\.txt\]\n\nIts work is on a branch\.$/);
  expect(Buffer.byteLength(result)).toBeLessThanOrEqual(50_000);
  expect(result).not.toContain("sk-");
  expect(readFileSync(/: (\S+)\]/.exec(result)[1], "utf8")).toMatch(/^(\[key\]<KEY> ){9000}$/);
});

test.each([
  ["end", limitResult, /^🐣+z$/u],
  ["start", limitOutput, /^a🐣+$/u],
])("the %s that a result lacks is found, in whole characters", (side, limit, expected) => {
  const { at } = workbench();
  const kept = findKept(limit(`a${"🐣".repeat(20_000)}z`, store(at("out"))));
  expect(kept.side).toBe(side);
  expect(keptOutputsIn(at("out"))(kept.name, side)).toMatch(expected);
});
