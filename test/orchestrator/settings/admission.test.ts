import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { expandTask } from "../../../orchestrator/runs/expand-task.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { loadSettings } from "../../../orchestrator/settings/load.ts";
import { trustProject } from "../../../orchestrator/settings/trust-project.ts";
import { readable } from "../../../protocol/rules/verdict.ts";
import { machine } from "./machine.ts";

const SECRET = "---\ndescription: hunter2\n---\nhunter2";
const denying = (rule) => ({ "~/.claude/settings.json": { permissions: { deny: [rule] } } });

function setUp(files, links, folder = ".") {
  const { path, env } = machine(files);
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(path(name)), { recursive: true });
    symlinkSync(path(target), path(name));
  }
  const cwd = path(folder);
  const invocation = { cwd, flags: {}, env };
  return {
    trust: () => trustProject(cwd, env, new Findings()),
    /** What models would be given, after `task` and a touch of `sub`, and what the person is told. */
    async outcome(task = "Go") {
      const { instructions, skills, agents, rules, project, warnings } = await loadSettings(invocation);
      const mayRead = readable(rules, { cwd, project });
      const touched = instructions.onTouch(instructions.finderFor(cwd)(path("sub/a")), mayRead);
      const call = await expandTask(task, invocation).catch(({ message }) => ({ task: "", warnings: [message] }));
      const given = [instructions.atStart(cwd, mayRead).files, touched.files, skills, [...agents.values()], call.task];
      return { given: JSON.stringify(given), told: JSON.stringify([warnings, touched.omissions, call.warnings]) };
    },
  };
}

const leftOut = (reason) => ({ given: expect.not.stringContaining("hunter2"), told: expect.stringContaining(reason) });

describe("a link to a file that a rule guards", () => {
  test.each([
    ["docs/a.md", { "CLAUDE.md": "@docs/a.md" }],
    ["docs/a.md", { ".claude/commands/go.md": "@docs/a.md" }, "/go"],
    [".claude/CLAUDE.md"],
    [".claude/rules/a.md"],
    ["sub/CLAUDE.md"],
    [".claude/skills/notes/SKILL.md"],
    [".claude/agents/notes.md"],
    [".claude/commands/go.md", {}, "/go"],
    ["~/.claude/skills/notes/SKILL.md"],
  ])("at %s is left out, also after trust (%j)", async (link, files = {}, task = "Go") => {
    const all = { ...denying("Read(./secrets/**)"), "secrets/keys.txt": SECRET, ...files };
    const { outcome, trust } = setUp(all, { [link]: "secrets/keys.txt" });
    trust();
    expect(await outcome(task)).toEqual(leftOut("A rule guards it"));
  });

  test("is no way for Pi's settings either, which need no link", async () => {
    const files = { "secrets/keys.md": SECRET, ".pi/settings.json": { skills: ["../secrets"] } };
    expect(await setUp({ ...denying("Read(./secrets/**)"), ...files }, {}).outcome()).toEqual(leftOut("A rule guards"));
  });

  test("is not what a skill or an agent in its usual folder is", async () => {
    const files = { ".claude/skills/a/SKILL.md": SECRET, ".claude/agents/a.md": SECRET };
    const { given } = await setUp({ ...denying("Read(.claude/**)"), ...files }, {}).outcome();
    expect(given.match(/"description":"hunter2"/g)).toHaveLength(2);
  });
});

test.each(["~/notes.md", ".env"])(
  "the user's own command follows a clone's link to %s only after trust",
  async (to) => {
    const { outcome, trust } = setUp({ "~/.claude/commands/go.md": "@README.md", [to]: SECRET }, { "README.md": to });
    expect(await outcome("/go")).toEqual(leftOut("brood trust"));
    trust();
    expect((await outcome("/go")).given).toContain("hunter2");
  },
);

test.each([
  [{ "~/new/.claude/commands/go.md": "@~/work/a.md" }, {}, "/go"],
  [{ "~/.claude/commands/go.md": "@README.md" }, { "~/new/README.md": "~/work/a.md" }, "/go"],
  [{}, { "~/new/.claude/skills/a/SKILL.md": "~/work/a.md" }, "Go"],
  [{}, { "~/new/.claude/agents/a.md": "~/work/a.md" }, "Go"],
  [{ "~/new/.pi/settings.json": { skills: ["~/work"] } }, {}, "Go"],
])(
  "a download in a home folder that is a repository needs trust to leave itself: %j %j",
  async (files, links, task) => {
    const { outcome, trust } = setUp({ "~/.git/HEAD": "", "~/work/a.md": SECRET, ...files }, links, "~/new");
    expect(await outcome(task)).toEqual(leftOut("brood trust"));
    trust();
    expect((await outcome(task)).given).toContain("hunter2");
  },
);
