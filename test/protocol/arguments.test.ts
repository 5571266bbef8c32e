import { expect, test } from "vitest";
import { checkedArguments } from "../../protocol/arguments.ts";
import { builtInTools } from "../../worker/tools/built-in.ts";

const check = (name, args) =>
  checkedArguments(
    builtInTools.find((tool) => tool.name === name),
    args,
  );
const edit = { oldText: "1", newText: "[2]" };

test.each([
  ["read", { path: "1", offset: "2", limit: null }, { path: "1", offset: 2 }],
  ["bash", { command: "true", timeout: " 1.5" }, { command: "true", timeout: 1.5 }],
  ["grep", { pattern: "null", ignoreCase: "true" }, { pattern: "null", ignoreCase: true }],
  ["edit", { path: "a", edits: JSON.stringify([edit]) }, { path: "a", edits: [edit] }],
  ["edit", { path: "a", edits: [JSON.stringify(edit)] }, { path: "a", edits: [edit] }],
])("%s takes %j for what it can only mean", (name, given, args) => {
  expect(check(name, given)).toEqual({ args, error: undefined });
});

test.each([
  ["bash", { command: "rm -rf build", workdir: "web" }, 'no "workdir", only command, cwd, timeout'],
  ["edit", { path: "a", edits: [{ ...edit, replaceAll: true }] }, 'no "replaceAll" in edits, only oldText, newText'],
  ["read", { file_path: "a" }, 'no "file_path", only path'],
  ["ls", { constructor: "a" }, 'no "constructor"'],
  ["read", { path: "a", offset: "1.5" }, "offset must be integer"],
  ["bash", { command: "true", timeout: "30s" }, "timeout must be number"],
  ["grep", { pattern: "a", ignoreCase: "no" }, "ignoreCase must be boolean"],
])("%s refuses %j", (name, given, reason) => {
  expect(check(name, given).error).toContain(reason);
});

test("another's tool says in its own schema what it takes", () => {
  const tool = { name: "theirs", parameters: { type: "object", properties: { id: { type: "integer" } } } };
  expect(checkedArguments(tool, { id: "7", more: 1 })).toEqual({ args: { id: 7, more: 1 }, error: undefined });
  expect(checkedArguments(tool, { id: "12345678901234567890" }).error).toContain("id must be integer");
});

test("a pattern in another's schema that backtracks is given up, and nothing runs", () => {
  const parameters = { type: "object", properties: { title: { type: "string", pattern: "^(a+)+$" } } };
  const { error } = checkedArguments({ name: "file_bug", parameters }, { title: `${"a".repeat(60)}!` });
  expect(error).toMatch(/file_bug.*takes over 0.5 s.*Nothing was run/);
});
