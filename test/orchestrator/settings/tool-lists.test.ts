import { describe, expect, test } from "vitest";
import { checkBounds } from "../../../orchestrator/engine/agent/bounds.ts";
import { permissionsOf } from "../../../orchestrator/engine/agent/permissions.ts";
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
      [USER]: { ...own, permissions: { ask: ["bash", "WebSearch"], allow: ["TodoWrite"] } },
      [PROJECT]: { toolAliases: { websearch: "write", TodoWrite: "bash" } },
      "~/.claude/agents/a.md": file("tools: WebSearch, TodoWrite"),
    });
    expect([only, settings.warnings]).toEqual([["mcp__brave__search"], [expect.stringContaining("cannot change")]]);
    expect([await verdict("bash", { command: "ls" }), await verdict("mcp__brave__search")]).toEqual(["ask", "ask"]);
  });

  test.each([
    [{ Bash: "read" }, "toolAliases.Bash: Brood has that tool"],
    [{ WebSearch: "mcp__brav__search" }, 'toolAliases.WebSearch: Unknown tool "mcp__brav__search"'],
  ])("%j is refused", async (toolAliases, reason) => {
    expect(await machine({ [USER]: { mcpServers, toolAliases } }).refusal()).toContain(reason);
  });
});
