// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { definitionOf } from "../../../orchestrator/settings/agents/definition.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { ROOT } from "../../support/world.ts";
import { LOCAL, machine, PROJECT, USER } from "./machine.ts";

const file = (head, body = "Audit it.") => `---\n${head}\n---\n${body}\n`;
const settings = { providers: { local: LOCAL }, mcpServers: { db: { command: "db" } } };

async function agentFrom(text) {
  const { agents, warnings } = await machine({ [USER]: settings, ".claude/agents/auditor.md": text }).load();
  expect(warnings).toEqual([]);
  return agents.get("auditor");
}

describe("the same agent as a clean file", () => {
  const clean = "name: auditor\ndescription: Audits\ntools: [read, find]\nmaxTurns: 5\nmodel: local/big\neffort: high";
  test.each([
    ["a byte-order mark and CRLF", `\uFEFF${file(clean).replaceAll("\n", "\r\n")}`],
    ["blank lines first, and spaces after the dashes", `\n\n${file(clean).replaceAll("---", "--- ")}`],
    [
      "other letter cases",
      file("Name: auditor\nDESCRIPTION: Audits\nTools: READ, Glob\nmax-turns: '5'\nModel: local/big\nEffort: High"),
    ],
    ["Pi's keys", file("description: Audits\ntools: read find\nlimits: { turns: 5 }\nmodel: local/big:high")],
    ["no space after a colon", file(clean.replace("tools: ", "tools:"))],
    ["no-break spaces", file(clean.replaceAll(" ", "\u00a0"))],
    ["a stray indent", file(clean.replace("tools", " tools"))],
    ["a list indented with tabs", file(clean.replace("[read, find]", "\n\t- Read\n\t- Glob"))],
    ["a list that is not closed", file(clean.replace("find]", "find"))],
  ])("comes from %s", async (_, text) => {
    const agent = await agentFrom(text);
    expect(agent).toEqual(await agentFrom(file(clean)));
    expect(agent).toMatchObject({
      prompt: "Audit it.",
      tools: ["read", "find"],
      turns: 5,
      model: "local/big",
      effort: "high",
    });
  });
});

test.each([
  "Use when: a change is ready",
  'Audits. Examples:\n\n<example>\nContext: a branch\nuser: "check it"\nmodel: a quoted line\ntools: Bash\n</example>',
  "Audits: <example>one</example>\n<example>\nnever closed",
])("the keys after the description %j still count", async (description) => {
  const agent = await agentFrom(file(`description: ${description}\ntools: Read\ncolor: red\nmodel: inherit`));
  expect(agent).toMatchObject({ description, tools: ["read"] });
  expect(agent.model).toBeUndefined();
});

describe("a restriction never widens", () => {
  const reading = ["read", "grep", "find", "ls", "ask"];
  test.each([
    [
      "tools: Read, MultiEdit, Edit, Task, mcp__db__query, mcp__db__*",
      ["read", "edit", "delegate", "agents", "mcp__db__query", "mcp__db"],
      [],
    ],
    ["tools: mcp:db/query, mcp__absent__query", ["mcp__db__query"], []],
    ["tools: Read, mcp__db__query(select *), WebFetch(a b), Bash(git", ["read"], []],
    ["tools: [Agent(a, bash, b), Grep]", ["delegate", "agents", "grep"], []],
    ["tools: WebSearch", [], []],
    ["tools:", [], []],
    ["tools: '*'", undefined, []],
    ["allowed-tools: Read", ["read"], []],
    ["disallowedTools: Write, Bash(timeout:5), LSP, mcp__db__drop_*", undefined, ["write", "bash", "mcp__db__drop_*"]],
    ["disallowedTools: Bash(run_in_background:true), Bash(rm:*)", undefined, []],
    ["excludeTools: [bash]\nallowedAgents: scout", undefined, ["bash", "delegate", "agents"]],
    ["permissionMode: plan", reading, []],
    ["permissionMode: plna", reading, []],
    ["readonly: ture", reading, []],
    ["readonly: false\nmode: subagent", undefined, []],
    ["permissionMode: Plan\ntools: Read, Bash", ["read"], []],
  ])("%j", async (head, tools, disallowedTools) => {
    const agent = await agentFrom(file(`description: Audits\n${head}`));
    expect([agent.tools, agent.disallowedTools]).toEqual([tools, disallowedTools]);
  });
});

test.each([
  ["Just a prompt.", "The file has no front matter"],
  ["---\ntools: Read\nAudit it.", "The front matter does not end"],
  [file("tool: Read"), 'Unknown key "tool". Did you mean "tools"?'],
  [file("verfiy: make test"), 'Did you mean "verify"?'],
  [file("permisions: { deny: [bash] }"), 'Did you mean "permissions"?'],
  [file("disallowedTools: Bsh"), 'disallowedTools has "Bsh", which names no tool'],
  [Buffer.from(file("description: Prüft"), "latin1"), "This is not UTF-8 text"],
  [file("disallowedTools: Bash(rm, Write"), "a bracket that is not closed"],
  [file("tools: Read\ntools: Bash"), 'has "tools" twice'],
  [file("tools: { bash: false }"), "tools must be a list of names"],
  [file("maxTurns: lots"), 'must be a whole number from 1 up, not "lots"'],
  [file("permissions: { deny: ['bash('] }"), "is not a rule"],
  [file("runner: { type: external-cli }"), "cannot start its runner"],
  [file("runtime: pi"), '"pi" is not under runtimes'],
])("%j is named once, and the rest load", async (text, reason) => {
  const { load, path } = machine({
    ".pi/agents/bad.md": text,
    ".pi/agents/good.md": file(""),
    ".pi/agents/README.md": "Notes",
  });
  const { agents, warnings } = await load();
  expect([agents.has("bad"), agents.has("good"), warnings.length]).toEqual([false, true, 1]);
  expect(warnings[0]).toContain(path(".pi/agents/bad.md"));
  expect(warnings[0]).toContain(reason);
});

test.each([
  [".brood/agents/lead.md", file("tool: read")],
  ["~/.claude/agents/boss.md", Buffer.from(`\uFEFF${file("name: Lead")}`, "utf16le")],
])("nothing takes the place of a lead whose file %s is broken", async (name, text) => {
  const { load, refusal, path } = machine({ [name]: text, ".pi/agents/lead.md": file("") });
  const settings = await load();
  expect(() => definitionOf(settings, "lead")).toThrow(path(name));
  expect(await refusal({ agent: "LEAD" })).toContain(path(name));
  expect(settings.agents.has("general")).toBe(true);
});

test("a broken file that the user's settings replace does no harm", async () => {
  const { load } = machine({ ".pi/agents/lead.md": "Broken", [USER]: { agents: { lead: { prompt: "Mine" } } } });
  expect((await load()).agents.get("lead").prompt).toBe("Mine");
});

test("front matter over 64 KB is refused", async () => {
  const { warnings } = await machine({ ".pi/agents/big.md": file(`description: ${"x".repeat(70_000)}`) }).load();
  expect(warnings).toEqual([expect.stringContaining("over the limit of 64 KB")]);
});

test("what is routinely dropped is recorded, and is no warning", async () => {
  const findings = new Findings();
  const head = "tools: Read, WebSearch\ncolor: red\nfallbackModels: gone/x, local/spare:low\ntimeoutMs: 1500";
  const { agents, warnings } = await machine({ [USER]: settings, ".pi/agents/a.md": file(head) }).load({}, findings);
  expect(agents.get("a")).toMatchObject({ retry: { fallbackModels: ["local/spare"] }, timeouts: { agent: 1500 } });
  expect(findings.dropped.map(({ what }) => what.split(":")[0])).toEqual([
    "the key color",
    "the tool WebSearch",
    "the fallback gone/x",
  ]);
  expect(warnings).toEqual([]);
});

test("for one name the settings win, then the project's files, the user's, and last a built-in agent", async () => {
  const { load } = machine({
    [USER]: { agents: { one: { prompt: "settings" } } },
    ".brood/agents/one.md": file("tools: read", "project"),
    ".claude/agents/team/Other.MD": file("name: Two", "project"),
    "~/.claude/agents/two.md": file("", "user"),
    "~/.pi/agent/agents/scout.md": file("", "user"),
  });
  const { agents } = await load({ agent: "TWO" });
  expect(["one", "two", "scout"].map((name) => agents.get(name).prompt)).toEqual(["settings", "project", "user"]);
  expect([agents.size, agents.get("one").tools]).toEqual([5, undefined]);
});

test("an entry without a prompt adjusts the agent of that name, and lifts none of its rules", async () => {
  const { load } = machine({
    [USER]: { effort: "low", retry: { attempts: 2 }, agents: { scout: { permissions: { ask: ["read"] } } } },
    [PROJECT]: { agents: { scout: { model: "haiku", retry: { restarts: 0 }, permissions: { allow: ["read"] } } } },
  });
  expect((await load()).agents.get("scout")).toMatchObject({
    model: "haiku",
    effort: "low",
    tools: ["read", "grep", "find", "ls"],
    retry: { attempts: 2, restarts: 0 },
    rules: { ask: ["read"], allow: [] },
  });
});

test("keys in another letter case count at every level", async () => {
  const agent = await agentFrom(file("Permissions: { Deny: [bash] }\nLimits: { TURNS: 3 }\nSkills: one, two"));
  expect(agent).toMatchObject({ rules: { deny: ["bash"] }, turns: 3, skills: ["one", "two"] });
});

describe("an agent's hooks", () => {
  const hooked = (event) => file(`Hooks:\n  ${event}:\n    - hooks: [{ type: command, command: ./check }]`);
  const sourcesOf = ({ agents }) => agents.get("a").hooks.map(({ source }) => source);

  test("add up, and a project's need trust", async () => {
    const { load, trust, path } = machine({
      "~/.claude/agents/a.md": hooked("PreToolUse"),
      ".claude/agents/a.md": hooked("Stop"),
      ".claude/agents/b.md": hooked("pretooluse"),
    });
    const before = await load();
    expect([sourcesOf(before), before.agents.get("a").tools]).toEqual([[path("~/.claude/agents/a.md")], undefined]);
    expect(() => definitionOf(before, "b")).toThrow(/a PreToolUse hook.*brood trust/);
    await trust();
    const after = await load();
    expect([sourcesOf(after).length, after.agents.has("b")]).toEqual([2, true]);
  });
});

test("a package's agent has its variables, and its bare name while that is free", async () => {
  const { load, path } = machine({
    [USER]: { packages: ["~/kit"], agents: { critic: { effort: "low" } } },
    "~/kit/.claude-plugin/plugin.json": { name: "kit" },
    "~/kit/agents/critic.md": file("tools: Read", "See ${CLAUDE_PLUGIN_ROOT}/list in ${HOME}"),
    "~/kit/agents/scout.md": file("", "The kit's"),
  });
  const { agents } = await load();
  const prompt = `See ${path("~/kit")}/list in \${HOME}`;
  expect(agents.get("Critic")).toMatchObject({ name: "kit:critic", prompt, effort: "low", tools: ["read"] });
  expect([agents.get("scout").name, agents.get("kit:scout").prompt]).toEqual(["scout", "The kit's"]);
});

test("linked folders are followed, and a loop of them ends", async () => {
  const { load, path, trust } = machine({ "~/team/a.md": file(""), ".claude/agents/README.md": "" });
  symlinkSync(path("~/team"), path(".claude/agents/team"));
  symlinkSync(path(".claude/agents"), path("~/team/back"));
  trust();
  const { agents, warnings } = await load();
  expect([agents.has("a"), warnings]).toEqual([true, []]);
});

test("the agents and templates that ship with Pi load", async () => {
  const { load, path, expand, trust } = machine({ ".pi/.keep": "" });
  const examples = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions/subagent");
  for (const folder of ["agents", "prompts"]) symlinkSync(join(examples, folder), path(`.pi/${folder}`));
  trust();
  const { agents, warnings } = await load();
  expect([agents.get("planner").tools, warnings]).toEqual([["read", "grep", "find", "ls"], []]);
  expect(await expand("/implement a faster cache")).toMatch(/scout.*a faster cache/s);
});
