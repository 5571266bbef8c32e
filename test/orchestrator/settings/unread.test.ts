import { expect, test } from "vitest";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { surveySubfolders } from "../../../orchestrator/settings/instructions/survey.ts";
import { openProject } from "../../../orchestrator/settings/sources.ts";
import { nameUnread } from "../../../orchestrator/settings/unread.ts";
import { machine } from "./machine.ts";

test("doctor names the parts of a set-up that a run here does not read, and no state", async () => {
  const unread =
    `~/.claude/output-styles ~/.claude/keybindings.json ~/.pi/agent/themes .claude/workflows .worktreeinclude
    web/.mcp.json web/.claude/settings.local.json web/.claude/agents web/.claude/commands web/.pi`.split(/\s+/);
  const names = [...unread, "~/.claude/history.jsonl", "~/.pi/agent/sessions", ".claude/settings.json"];
  const { project: cwd, env, path } = machine(Object.fromEntries(names.map((name) => [name, {}])));
  const { where } = await openProject({ cwd, flags: {}, env });
  const findings = new Findings();
  nameUnread(where, findings);
  surveySubfolders(cwd, where, findings);
  expect(findings.dropped.map(({ source }) => source)).toEqual(unread.map(path));
});
