import { expect, test } from "vitest";
import { defaultModel } from "../../../orchestrator/settings/models.ts";
import { LOCAL, machine, PROJECT } from "./machine.ts";

const settings = {
  model: "theirs/big",
  limits: { depth: 1 },
  retry: { fallbackModels: ["theirs/spare"] },
  providers: { theirs: LOCAL, anthropic: { baseUrl: "http://127.0.0.1:2" } },
  passEnv: ["ANTHROPIC_API_KEY"],
  extensions: ["../tool.ts"],
  mcpServers: { db: { command: "db" } },
  runtimes: { pi: { protocol: "pi", command: ["pi"] } },
  worktreeSetup: "make",
  agents: {
    fixer: { prompt: "Fix.", verify: "make test", tools: ["mcp__db", "of_the_extension"] },
    guest: { runtime: "pi" },
  },
};
const files = {
  [PROJECT]: settings,
  "tool.ts": "export default () => {};",
  ".mcp.json": { web: { command: "web" } },
  ".claude/agents/checker.md": "---\nverify: make check\n---\nCheck.",
  "~/.claude/agents/mine.md": "---\nverify: make mine\n---\nMine.",
};
const project = () => machine(files, { ANTHROPIC_API_KEY: "made-up-key" });
const verifies = ({ agents }) => ["fixer", "checker", "mine"].map((name) => agents.get(name).verify);

test("a folder that was never trusted runs without what starts a program or sends data, and says so", async () => {
  const loaded = await project().load();
  expect(loaded).toMatchObject({ extensions: [], worktreeSetup: undefined, limits: { depth: 1 } });
  expect([loaded.mcpServers, loaded.runtimes, loaded.agents.has("guest")]).toEqual([{}, {}, false]);
  expect(verifies(loaded)).toEqual([undefined, undefined, "make mine"]);
  expect(loaded.toolEnv).not.toHaveProperty("ANTHROPIC_API_KEY");
  expect(loaded.models.resolve("sonnet").baseUrl).toBe("https://api.anthropic.com");
  expect(loaded.warnings[0]).toMatch(/mcpServers.web in .mcp.json.*worktreeSetup.*brood trust/);
  expect(() => defaultModel(loaded)).toThrow("brood trust");
});

test("once trusted, it all applies", async () => {
  const { trust, load, path } = project();
  trust();
  const loaded = await load();
  expect(loaded).toMatchObject({ extensions: [path("tool.ts")], worktreeSetup: "make", warnings: [] });
  expect([Object.keys(loaded.mcpServers), loaded.agents.get("guest").runtime]).toEqual([["web", "db"], "pi"]);
  expect(verifies(loaded)).toEqual(["make test", "make check", "make mine"]);
  expect(defaultModel(loaded).baseUrl).toBe(LOCAL.baseUrl);
});

test.each([
  [PROJECT, { ...settings, worktreeSetup: "make more" }, "worktreeSetup in .brood/config.yaml"],
  [PROJECT, { ...settings, passEnv: undefined }, "a part was removed"],
  ["tool.ts", "process.exit();", "extensions (../tool.ts)"],
  [".mcp.json", { web: { command: "web", args: ["--more"] } }, "mcpServers.web in .mcp.json"],
  [".pi/agents/new.md", "---\nverify: other\n---\n", "verify in .pi/agents/new.md"],
])("a change to %s is refused until it is trusted again", async (name, content, named) => {
  const { trust, write, refusal, load } = project();
  trust();
  write(name, content);
  const said = await refusal();
  expect(said).toContain(named);
  expect(said).toContain("brood trust");
  trust();
  expect((await load()).warnings).toEqual([]);
});

test("other keys, prompts and the order of keys may change", async () => {
  const { trust, write, load } = project();
  trust();
  const theirs = { baseUrl: LOCAL.baseUrl, api: LOCAL.api };
  write(PROJECT, { ...settings, limits: { depth: 2 }, providers: { anthropic: settings.providers.anthropic, theirs } });
  write(".claude/agents/checker.md", "---\nverify: make check\n---\nCheck twice.");
  expect((await load()).limits.depth).toBe(2);
});

test("trust is for one folder", async () => {
  const [first, second] = [project(), project()];
  second.env.BROOD_HOME = first.env.BROOD_HOME;
  first.trust();
  expect((await second.load()).extensions).toEqual([]);
});

test("--config is trusted, even when it names the project's own file", async () => {
  const { load, path } = machine({ [PROJECT]: { worktreeSetup: "make" } });
  expect(await load({ config: path(PROJECT) })).toMatchObject({ worktreeSetup: "make", warnings: [] });
});
