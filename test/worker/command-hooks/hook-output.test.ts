import { expect, test } from "vitest";
import { readOutput } from "../../../worker/command-hooks/hook-output.ts";

const DENY = '{"systemMessage":"x","hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"no"}}';

test.each([
  ["PreToolUse", { status: 0, stdout: `Now using node 24\n${DENY}\nbye` }, "blocked"],
  ["PreToolUse", { status: 0, stdout: JSON.stringify(JSON.parse(DENY), null, 2) }, "blocked"],
  ["PreToolUse", { status: 1, stdout: DENY }, "blocked"],
  ["PreToolUse", { status: 0, stdout: '{"decision":"denied"}' }, "broken"],
  ["UserPromptSubmit", { status: 0, stdout: '{"decision":"block","reason":"has "secret" in it"}' }, "broken"],
  ["SessionStart", { status: 0, stdout: '{"name":"shop"}' }, "context"],
  ["PreToolUse", { status: 127, stderr: "bash: jq: command not found" }, "broken"],
  ["Stop", { status: 127, stderr: "bash: afplay: command not found" }, "error"],
  ["Stop", { status: 127, stderr: "bash: ./check.sh: No such file or directory" }, "broken"],
  ["PreToolUse", { status: 1, stderr: "EROFS: read-only file system, open 'audit.log'" }, "broken"],
  ["PostToolUse", { status: 1, stderr: "EROFS: read-only file system, open 'audit.log'" }, "error"],
])("in a sandbox, %s with %j is %s", (event, exit, meaning) => {
  const output = readOutput(event, { failure: "Failed", stdout: "", stderr: "", ...exit }, { isSandboxed: true });
  expect(["blocked", "broken", "context", "error"].filter((key) => output[key])).toEqual([meaning]);
});
