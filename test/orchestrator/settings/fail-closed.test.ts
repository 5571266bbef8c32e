import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { loadSettings } from "../../../orchestrator/settings/load.ts";
import { instructionsOf } from "./instructions-of.ts";
import { machine } from "./machine.ts";

const unavailableIn = async (files) => [...(await machine(files).load()).unavailableAgents.keys()];

test.each([
  ["lead.md", "---\ntool: read\n---\nName: short title\n", ["lead"]],
  ["lead.md", "Name: short\ntools: read\n", ["lead", "short"]],
  ["boss.md", "---\r\nname: lead\r\ntool: read\r\n---\r\n", ["lead"]],
  ["NOTES.md", "For example:\n\n    name: lead\n", ["notes"]],
  ...["deny: [bash]", "deniedTools: bash", "sandbox: true"].map((key) => ["lead.md", `---\n${key}\n---\n`, ["lead"]]),
])("%s with %j stops the agents %j", async (name, text, agents) => {
  expect(await unavailableIn({ [`.brood/agents/${name}`]: text })).toEqual(agents);
});

test("an agent whose tools name an untrusted MCP server does not run without it", async () => {
  const files = {
    ".mcp.json": { desk: { command: "desk" } },
    ".claude/agents/a.md": "---\ntools: mcp__desk__find\n---\n",
  };
  expect(await unavailableIn(files)).toEqual(["a"]);
});

test("other programs' words for a restriction hold", async () => {
  const { agents } = await machine({
    ".brood/agents/a.md": "---\npermissionMode: readOnly\n---\n",
    ".brood/agents/b.md": "---\ndisallowedTools: shell\n---\n",
  }).load();
  expect([agents.get("a").tools.includes("bash"), agents.get("b").disallowedTools]).toEqual([false, ["bash"]]);
});

test("a slip in a trusted agent's file stops that agent alone", async () => {
  const { write, trust, load } = machine({
    ".brood/agents/fixer.md": "---\nverify: make\n---\n",
    ".brood/config.yaml": { worktreeSetup: "make", passEnv: ["A"] },
  });
  trust();
  write(".brood/agents/fixer.md", "---\nverify: make\ntool: read\n---\n");
  expect([...(await load()).unavailableAgents.keys()]).toEqual(["fixer"]);
  write(".brood/config.yaml", { passEnv: ["A"] });
  await expect(load()).rejects.toThrow("a part was removed");
});

test.each([
  [".claude", ".claude"],
  ["AGENTS.md", "/nowhere/outside.md"],
])("%s as a link to %s is named as a link to nothing", async (name, target) => {
  const { path, refusal } = machine();
  symlinkSync(target, path(name));
  expect(await refusal()).toContain("is a link to nothing");
});

test("a skill's folder that is a link to nothing is named", async () => {
  const { path, load } = machine();
  mkdirSync(path(".brood/skills"), { recursive: true });
  symlinkSync("moved", path(".brood/skills/deploy"));
  expect((await load()).warnings).toEqual([expect.stringMatching(/deploy.*link to nothing/)]);
});

test.each([".brood/agents", ".claude", "~/.config/brood"])("%s as a link to nothing is an error", async (name) => {
  const { path, refusal } = machine();
  mkdirSync(dirname(path(name)), { recursive: true });
  symlinkSync("moved", path(name));
  expect(await refusal()).toMatch(new RegExp(`${path(name)}(: The path)? is a link to nothing`));
});

test("instructions do not come through a link in a download's upper folder", async () => {
  const { path, env } = machine({ "~/.aws/credentials": "made up", "src/a": "" });
  rmSync(path(".git"), { recursive: true });
  symlinkSync(path("~/.aws/credentials"), path("AGENTS.md"));
  await expect(loadSettings({ cwd: path("src"), flags: {}, env })).rejects.toThrow("brood trust");
});

test("instructions that are a link to the project's own .env wait for trust", async () => {
  const { path, refusal, trust, load } = machine({ ".env": "made up" });
  symlinkSync(".env", path("AGENTS.md"));
  expect(await refusal()).toContain("brood trust");
  trust();
  expect(instructionsOf(await load())).toMatchObject([{ text: "made up" }]);
});
