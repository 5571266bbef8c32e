import { expect, test } from "vitest";
import { parseRule } from "../../protocol/rules/rule.ts";
import { UsageError } from "../../system/errors.ts";

test.each([
  ["bash", "bash", undefined],
  [" Bash( git push:* ) ", "bash", "git push:*"],
  ["Bash(*)", "bash", undefined],
  ["bash(echo $(date))", "bash", "echo $(date)"],
  ["MultiEdit(*.ENV)", "edit", "*.ENV"],
  ["mcp__my-files__*", "mcp__my-files__*", undefined],
])("%s is a rule", (text, tool, pattern) => {
  expect(parseRule(text)).toEqual({ text: text.trim(), tool, pattern });
});

test.each(["", "git push", "bash(rm *", "bash()", "(rm)", "bash(rm) now"])("%j is refused, with an example", (text) => {
  expect(() => parseRule(text)).toThrow(UsageError);
  expect(() => parseRule(text)).toThrow("bash(git push*)");
});
