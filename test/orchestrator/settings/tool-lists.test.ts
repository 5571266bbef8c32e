import { describe, expect, test } from "vitest";
import { checkBounds } from "../../../orchestrator/engine/agent/bounds.ts";
import { permissionsOf } from "../../../orchestrator/engine/agent/permissions.ts";
import { readable } from "../../../protocol/rules/verdict.ts";
import { isInScope } from "../../../protocol/tool-scope.ts";
import { judge } from "../../../worker/rules/judge.ts";
import { machine, PROJECT, USER } from "./machine.ts";

const file = (head) => `---\n${head}\n---\nDo it.\n`;
const mcpServers = { brave: { command: "brave" } };

/** What the agent `a` may do on a machine with these files. */
async function agentOn(files, flags = {}) {
  const { load, project } = machine(files);
  const settings = await load(flags);
  const definition = settings.agents.get("a");
  const { tools, rules, delegates } = permissionsOf(settings, { name: "a" }, definition);
  const verdict = async (tool, args = {}) => (await judge(rules, { tool, args }, { cwd: project, project })).verdict;
  return {
    ...tools,
    settings,
    definition,
    delegates: delegates.map(({ name }) => name),
    verdict,
    commands: (...commands) => Promise.all(commands.map((command) => verdict("bash", { command }))),
  };
}

describe("a part of a tool", () => {
  test.each([
    [{ ".claude/agents/a.md": file("tools: Read, Bash(git log:*), Bash(make (all) *)") }],
    [{ ".claude/agents/a.md": file("Tools: [Read, Bash(git log:*, make:*)]").replaceAll("\n", "\r\n") }],
    [{ [USER]: "agents: { a: { tools: [read, bash(git log *, make *)] } }" }],
    [{ ".claude/agents/a.md": file("tools: Read, Bash\ndisallowedTools:\n  - Bash(git push: *)") }],
  ])("comes from %j", async (files) => {
    const { only, commands } = await agentOn(files);
    expect(only).toEqual(["read", "bash"]);
    expect(await commands("git log", "make '(all)' b", "git push: now")).toEqual(["allow", "allow", "deny"]);
  });

  test("in --tools binds every agent", async () => {
    const { within, commands } = await agentOn({ ".pi/agents/a.md": file("") }, { tools: ["read", "Bash(git:*)"] });
    expect([within, await commands("git log", "ls")]).toEqual([
      ["read", "bash"],
      ["allow", "deny"],
    ]);
  });

  test.each([
    ["tools: Bash", ["allow", "allow", "deny"], 1],
    ["tools: Bash(git log:*), Bash(ls:*)", ["allow", "deny", "deny"], 1],
    ["tools: Bash(git log:*)", ["allow", "deny", "deny"], 0],
    ["model: inherit", ["allow", "allow", "deny"], 0],
  ])("in the user's agent is only narrowed by a project's %j", async (head, verdicts, warnings) => {
    const { commands, settings } = await agentOn({
      "~/.claude/agents/a.md": file("tools: Bash(git:*)"),
      ".claude/agents/a.md": file(head),
    });
    expect([await commands("git log", "git push", "ls"), settings.warnings.length]).toEqual([verdicts, warnings]);
  });

  test.each([
    ["tools: Agent(Explore, b)", ["scout", "b"], ["allow", "allow", "deny"]],
    ["disallowedTools: Task(scout)", ["general", "b", "a"], ["deny", "deny", "allow"]],
    ["tools: Agent(nobody)", [], ["deny", "deny", "deny"]],
  ])("%j lists only %j", async (head, listed, verdicts) => {
    const { delegates, except, verdict } = await agentOn({
      ".pi/agents/a.md": file(head),
      ".pi/agents/b.md": file(""),
    });
    const asked = ["scout", "explore", undefined].map((agent) => verdict("delegate", { task: "b", agent }));
    expect([delegates, await Promise.all(asked)]).toEqual([listed, verdicts]);
    expect(except.includes("delegate")).toBe(listed.length === 0);
  });

  test("refuses another runtime", async () => {
    const { settings, definition } = await agentOn({
      [USER]: { runtimes: { pi: { protocol: "pi", command: ["pi"] } } },
      "~/.pi/agent/agents/a.md": file("runtime: pi\ntools: bash(git *)"),
    });
    expect(() => checkBounds(settings, definition, { isIsolated: false })).toThrow("cannot enforce a part");
  });
});

describe("an alias", () => {
  const own = { mcpServers, toolAliases: { WebSearch: "mcp__brave__search" } };

  test("holds in lists and in rules", async () => {
    const { only, settings, verdict } = await agentOn({
      [USER]: { ...own, agents: { b: { disallowedTools: ["WebSearch"] } } },
      ".claude/agents/a.md": file("tools: websearch, WebFetch"),
      ".claude/settings.json": { permissions: { deny: ["WebSearch", "ReadMcpResourceTool"] } },
    });
    expect([only, settings.toolAliases]).toEqual([["mcp__brave__search", "fetch"], own.toolAliases]);
    expect(settings.agents.get("b").disallowedTools).toEqual(["mcp__brave__search"]);
    const verdicts = ["search", "read_mcp_resource", "images"].map((tool) => verdict(`mcp__brave__${tool}`));
    expect(await Promise.all(verdicts)).toEqual(["deny", "deny", "allow"]);
  });

  test("of a project loosens nothing of the user's", async () => {
    const { only, settings, verdict } = await agentOn({
      [USER]: { ...own, permissions: { ask: ["bash", "WebSearch"], allow: ["ExitPlanMode"] } },
      [PROJECT]: { toolAliases: { websearch: "write", ExitPlanMode: "bash" } },
      "~/.claude/agents/a.md": file("tools: WebSearch, ExitPlanMode"),
    });
    expect([only, settings.warnings]).toEqual([["mcp__brave__search"], [expect.stringContaining("cannot change")]]);
    expect([await verdict("bash", { command: "ls" }), await verdict("mcp__brave__search")]).toEqual(["ask", "ask"]);
  });

  test.each([
    [{ Bash: "read" }, "toolAliases.Bash: Brood has that tool"],
    [{ WebSearch: "fetsh" }, 'toolAliases.WebSearch: Unknown tool "fetsh"'],
  ])("%j is refused", async (toolAliases, reason) => {
    expect(await machine({ [USER]: { mcpServers, toolAliases } }).refusal()).toContain(reason);
  });
});

test("an alias for a server that is not there is named, and stops nothing", async () => {
  const { load, dropped } = machine({ [USER]: { toolAliases: { WebSearch: "mcp__brave__search" } } });
  expect([(await load()).toolAliases, await dropped()]).toEqual([{}, expect.stringContaining("the alias WebSearch")]);
});

test.each([
  ["disallowedTools: Web*", "read bash search get_x"],
  ["disallowedTools: all", ""],
  ["disallowedTools: '*'", ""],
  ["disallowedTools: mcp__My_DB__get_*", "read bash fetch search"],
  ["tools: mcp__*", "search get_x"],
  ["tools: Read, mcp__my-db__get_*, *(src/**)", "read get_x"],
  ["tools: mcp__my_db__search", "search"],
])("%j leaves %j", async (head, left) => {
  const scope = await agentOn({
    [USER]: { mcpServers: { "my-db": { command: "db" } } },
    ".pi/agents/a.md": file(head),
  });
  const tools = ["read", "bash", "fetch", "mcp__my-db__search", "mcp__my-db__get_x"];
  const names = tools.filter((name) => isInScope([name], scope));
  expect(names.join(" ").replaceAll("mcp__my-db__", "")).toBe(left);
});

test("permissionMode dontAsk leaves an agent and its children what the user's own rules allow", async () => {
  const { settings, verdict } = await agentOn({
    "~/.claude/agents/a.md": file("permissionMode: dontAsk"),
    "~/.claude/settings.json": { permissions: { allow: ["Bash(make:*)"] } },
    ".claude/settings.json": { permissions: { allow: ["Bash"] } },
  });
  const commands = ["make", "git diff", "touch a", "git diff --output=a", "git log --output a"];
  const verdicts = await Promise.all(commands.map((command) => verdict("bash", { command })));
  expect(verdicts).toEqual(["allow", "allow", "deny", "deny", "deny"]);
  const rulesOf = (agent) => permissionsOf(settings, agent, settings.agents.get("general")).rules;
  expect([rulesOf({ name: "general" }), rulesOf({ name: "general", parent: { name: "a" } })]).toMatchObject([
    [],
    [{ refuses: true }],
  ]);
});

test("a fence round the project leaves the skills and the run's own long outputs open", async () => {
  const { load, project, path } = machine({
    ".claude/settings.json": { permissions: { blockReadsOutsideWorkingDirectories: true } },
    "~/.agents/skills/s/SKILL.md": file("description: Helps"),
  });
  const settings = await load();
  const { rules } = permissionsOf(settings, { name: "lead" }, settings.agents.get("lead"), path("~/run/output"));
  const open = [
    ...settings.skills.map(({ path }) => path),
    ...["~/.agents/skills/s/more.md", "~/run/output/a"].map(path),
  ];
  expect([...open, path("~/run/a")].filter(readable(rules, { cwd: project, project }))).toEqual(open);
});
