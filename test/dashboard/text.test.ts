import { expect, test } from "vitest";
import { describeCall, formatCost, formatDuration, formatTokens, sanitize } from "../../dashboard/text.ts";

test.each([
  ["a title", "\x1b]0;taken\x07", "␛]0;taken␇"],
  ["a screen wipe", "a\x1b[2Jb", "a␛[2Jb"],
  ["an eight-bit control", "a\x9b2J", "a\ufffd2J"],
  ["a return that would hide what came before", "rm -rf x\rls", "rm -rf x␍ls"],
  ["a change of direction", "a\u202eb", "a\ufffdb"],
  ["colours", "\x1b[1;31mFAIL\x1b[0m", "FAIL"],
  ["Windows line ends", "a\r\nb", "a\nb"],
  ["tabs, lines and any script", "a\tb\n日本語 👩‍💻", "a\tb\n日本語 👩‍💻"],
])("text with %s is only shown", (_, text, shown) => {
  expect(sanitize(text)).toBe(shown);
});

test.each([
  [formatTokens, [999, 1000, 99_960, 999_600, 12_340_000], ["999", "1.0k", "100k", "1.0M", "12.3M"]],
  [formatCost, [null, 0, 0.0002, 0.004, 0.0999, 12.345], ["–", "$0.00", "<$.001", "$0.004", "$0.10", "$12.35"]],
  [
    formatDuration,
    [-5, 340, 59_999, 187_000, 7_500_000, 273_600_000],
    ["0ms", "340ms", "59s", "3m07s", "2h05m", "3d04h"],
  ],
])("figures keep their unit across each rounding edge (%#)", (format, values, shown) => {
  expect(values.map((value) => format(value))).toEqual(shown);
});

test.each([
  ["bash", { command: "npm test\nnpm run lint", timeout: 5 }, "bash npm test npm run lint"],
  ["grep", { pattern: "TODO", path: "src" }, "grep TODO in src"],
  ["delegate", { agent: "scout", task: "Look" }, "delegate scout: Look"],
  ["agents", { action: "send", agent: "1.2", message: "Stop" }, "agents send 1.2: Stop"],
  ["mcp__db__query", { table: "a", limit: 2 }, 'mcp__db__query {"table":"a","limit":2}'],
  ["read", { path: 7 }, "read"],
])("a call of %s is described in one line", (tool, args, line) => {
  expect(describeCall(tool, args)).toBe(line);
});
