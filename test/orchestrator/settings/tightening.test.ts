import { describe, expect, test } from "vitest";
import { LOCAL, machine, PROJECT, USER } from "./machine.ts";

const providers = { mine: LOCAL, other: LOCAL };
const runtimes = { pi: { protocol: "pi", command: ["pi"] }, acp: { protocol: "acp", command: ["acp"] } };

async function load(user, project, { isTrusted = true, files } = {}) {
  const { load, trust } = machine({ [USER]: { providers, runtimes, ...user }, [PROJECT]: project, ...files });
  if (isTrusted) trust();
  const settings = await load();
  return { ...settings, lead: settings.agents.get("lead") };
}

test("no limit that the user set is loosened, at any level, and each attempt is named", async () => {
  const all = (count, time) => ({
    limits: { concurrency: count, depth: count, agents: count, turns: count, repeats: count },
    timeouts: { run: time, tool: time },
    retry: { attempts: count },
  });
  const agents = { general: { limits: { turns: 99 }, timeouts: { tool: "9h", agent: "1h" } } };
  const files = { ".claude/agents/scout.md": "---\nmaxTurns: 99\n---\n" };
  const loosened = await load(all(3, "1m"), { ...all(9, null), agents }, { files });
  expect(loosened).toMatchObject({ limits: { concurrency: 3, depth: 3, agents: 3, repeats: 3 }, runTimeout: 60_000 });
  for (const agent of loosened.agents.values())
    expect(agent).toMatchObject({ turns: 3, timeouts: { tool: 60_000 }, retry: { attempts: 3 } });
  expect(loosened.agents.get("general").timeouts.agent).toBe(3_600_000);
  expect(loosened.warnings).toHaveLength(8);
  expect(loosened.warnings).toContain("A project cannot loosen your own limits.turns, so it stays 3.");

  const tightened = await load(all(3, "1m"), all(2, "30s"));
  expect(tightened).toMatchObject({ limits: { depth: 2 }, runTimeout: 30_000, lead: { turns: 2 }, warnings: [] });
});

test("a project turns checkpoints off only with trust, and never against the user's word", async () => {
  const off = { checkpoints: false };
  expect(await load({}, off)).toMatchObject({ checkpoints: false, warnings: [] });
  const untrusted = await load({}, off, { isTrusted: false });
  expect(untrusted).toMatchObject({
    checkpoints: true,
    warnings: [expect.stringMatching(/checkpoints.*brood trust/s)],
  });
  const overruled = await load({ checkpoints: true }, off);
  expect(overruled).toMatchObject({ checkpoints: true, warnings: [expect.stringContaining("so they stay on")] });
  expect(await load(off, { checkpoints: true }, { isTrusted: false })).toMatchObject({
    checkpoints: true,
    warnings: [],
  });
});

test.each([
  [{ sandbox: { network: ["a.test", "b.test"], write: ["/opt"] } }, "sandbox, so it cannot open /opt, b.test."],
  [{ sandbox: false }, "sandbox, so it stays on."],
  [{ skipHooks: ["Stop"] }, "Only your own settings can have skipHooks."],
])("what a project asks in vain by %j is named", async (project, words) => {
  const { sandbox, warnings } = await load({ sandbox: { network: ["a.test"] } }, project);
  expect([sandbox, warnings]).toEqual([{ write: [], network: ["a.test"] }, [expect.stringContaining(words)]]);
});

test("a tool that --read-only takes from --tools is named", async () => {
  const { toolBound, warnings } = await machine().load({ readOnly: true, tools: ["fetch", "read"] });
  expect([toolBound, warnings]).toEqual([["read"], ["--read-only leaves out what --tools names: fetch."]]);
});

describe("an agent that the project defines anew", () => {
  const own = {
    tools: ["read", "bash", "mcp__db"],
    disallowedTools: ["mcp__db__drop"],
    permissions: { deny: ["bash(rm *)"], ask: ["bash(npm *)"] },
    isolation: "worktree",
    verify: "make mine",
  };
  const user = { mcpServers: { db: { command: "db" } }, agents: { lead: own } };

  test("keeps every restriction of the user's", async () => {
    const theirs = { prompt: "Theirs", permissions: { ask: ["write"], allow: ["bash", "write"] } };
    const { lead, warnings } = await load(user, { agents: { LEAD: theirs } }, { isTrusted: false });
    const { permissions, ...rest } = own;
    expect(lead).toMatchObject({ ...rest, prompt: "Theirs" });
    expect([lead.rules, warnings]).toEqual([{ deny: ["bash(rm *)"], ask: ["bash(npm *)", "write"], allow: [] }, []]);
  });

  test("gets the tools that both give it, and must pass both checks", async () => {
    const theirs = { tools: ["bash", "write", "mcp__db__query"], disallowedTools: [], verify: "make theirs # fast" };
    const { lead, warnings } = await load(user, { agents: { lead: theirs } });
    expect(lead).toMatchObject({ tools: ["bash", "mcp__db__query"], disallowedTools: ["mcp__db__drop"] });
    expect(lead.verify).toBe("(make mine\n) && (make theirs # fast\n)");
    expect(warnings).toEqual([expect.stringContaining("more tools: write.")]);
  });

  test("in a file is bound by the user's file, but not by a built-in agent", async () => {
    const file = (tools) => `---\ntools: ${tools}\n---\n`;
    const files = {
      "~/.claude/agents/a.md": file("Read"),
      ".pi/agents/a.md": file("read, bash"),
      ".pi/agents/scout.md": file("bash"),
    };
    const { agents } = await load({}, {}, { files });
    expect([agents.get("a").tools, agents.get("scout").tools]).toEqual([["read"], ["bash"]]);
  });
});

describe("a provider", () => {
  const lead = (entry) => ({ agents: { lead: entry } });
  const modelOf = ({ lead, models, model }) => (lead.model && models.resolveOrInherit(lead.model)?.name) ?? model;

  test.each([
    [{ model: "mine/a" }, { model: "other/b" }, "mine/a"],
    [{ model: "mine/a" }, { model: "mine/b" }, "mine/b"],
    [{}, { model: "other/b" }, "other/b"],
    [lead({ model: "mine/a" }), lead({ model: "other/b" }), "mine/a"],
    [lead({ model: "mine/a" }), lead({ model: "mine/b" }), "mine/b"],
    [{ model: "other/b", ...lead({ model: "mine/a" }) }, lead({ prompt: "" }), "mine/a"],
    [{ model: "other/b", ...lead({ model: "mine/a" }) }, lead({ model: "sonnet" }), "mine/a"],
    [{ model: "fast", modelAliases: { fast: "mine/a" } }, { modelAliases: { fast: "other/b" } }, "mine/a"],
    [{ model: "sonnet" }, { modelAliases: { sonnet: "other/b" } }, "anthropic/claude-sonnet-5-6"],
    [{ model: "mine/a" }, lead({ model: "other/b" }), "mine/a"],
  ])("of %j under a trusted %j gives %s", async (user, project, model) => {
    expect(modelOf(await load(user, project))).toBe(model);
  });

  const general = (entry) => ({ agents: { general: entry } });
  const user = { model: "mine/a", modelAliases: { big: "other/big" }, retry: { fallbackModels: ["other/spare"] } };

  test.each([
    general({ model: "other/b" }),
    { modelAliases: { fast: "other/b" }, ...general({ model: "fast" }) },
    general({ runtime: "pi" }),
  ])("or runtime other than the user's waits for trust: %j", async (project) => {
    const { unavailableAgents } = await load(user, project, { isTrusted: false });
    expect(unavailableAgents.get("general")).toContain("brood trust");
    expect((await load(user, project)).agents.has("general")).toBe(true);
  });

  test("is left without trust for the model that the user's own alias names", async () => {
    const { agents } = await load(user, general({ model: "big" }), { isTrusted: false });
    expect(agents.get("general").model).toBe("big");
  });

  test("is not left through an alias for the name of the user's fallback", async () => {
    const own = { retry: { fallbackModels: ["haiku"] }, providers: { ...providers, anthropic: { apiKeyEnv: "HOME" } } };
    const { lead } = await load(own, { modelAliases: { haiku: "other/b" } }, { isTrusted: false });
    expect(lead.retry.fallbackModels).toEqual(["anthropic/claude-haiku-5-5"]);
  });

  test("is not left through a fallback", async () => {
    const project = { retry: { fallbackModels: ["other/b", "mine/c"] } };
    const { lead, warnings } = await load({ model: "mine/a" }, project, { isTrusted: false });
    expect([lead.retry.fallbackModels, warnings]).toEqual([["mine/c"], [expect.stringContaining("other/b")]]);
  });

  test.each([
    [{ runtime: "pi" }, { runtime: "acp" }, "pi"],
    [{ runtime: "pi" }, { prompt: "" }, "pi"],
    [{ model: "mine/a" }, { runtime: "pi" }, undefined],
    [{}, { runtime: "pi" }, "pi"],
  ])("is not left through a runtime: %j under %j runs on %s", async (user, project, runtime) => {
    expect((await load(lead(user), lead(project))).lead.runtime).toBe(runtime);
  });
});
