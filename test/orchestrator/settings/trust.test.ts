import { rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describeGrants } from "../../../cli/output/grants.ts";
import { defaultModel } from "../../../orchestrator/settings/models/models.ts";
import { instructionsOf } from "./instructions-of.ts";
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
    external: { runtime: "pi" },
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
  expect([loaded.mcpServers, loaded.runtimes, loaded.agents.has("external")]).toEqual([{}, {}, false]);
  expect([...loaded.unavailableAgents.keys()].sort()).toEqual(["checker", "external", "fixer"]);
  expect(loaded.unavailableAgents.get("checker")).toMatch(/verify command.*brood trust/);
  expect(loaded.agents.get("mine").verify).toBe("make mine");
  expect(loaded.toolEnv).not.toHaveProperty("ANTHROPIC_API_KEY");
  expect(() => loaded.models.resolve("sonnet")).toThrow("brood trust");
  expect(loaded.warnings[0]).toMatch(/mcpServers.web in .mcp.json.*worktreeSetup.*brood trust/);
  expect(() => defaultModel(loaded)).toThrow("brood trust");
});

test("once trusted, it all applies", async () => {
  const { trust, load, path } = project();
  trust();
  const loaded = await load();
  expect(loaded).toMatchObject({ extensions: [{ path: path("tool.ts") }], worktreeSetup: "make", warnings: [] });
  expect([Object.keys(loaded.mcpServers), loaded.agents.get("external").runtime]).toEqual([["web", "db"], "pi"]);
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

describe("hooks", () => {
  const hooks = (command) => ({ PreToolUse: [{ hooks: [{ type: "command", command }] }] });

  test.each([
    '"$CLAUDE_PROJECT_DIR"/bin/guard.sh >> log.txt',
    "A=1 timeout 5 bash -eu bin/guard.sh log.txt",
    'cd "$(git rev-parse --show-toplevel)/bin" && ./guard.sh; cat ../log.txt',
    "cat log.txt | sh -c 'uv run --quiet bin/guard.sh'",
  ])("cover the script of %s, and no file that it only uses", async (command) => {
    const files = { ".claude/settings.json": { hooks: hooks(command) }, "bin/guard.sh": "", "log.txt": "" };
    const { trust, write, load, refusal } = machine(files);
    trust();
    write("log.txt", "more");
    expect((await load()).hooks).toHaveLength(1);
    write("bin/guard.sh", "exit 0");
    expect(await refusal()).toContain("hooks.PreToolUse in .claude/settings.json");
  });

  test("of agents are covered, and shown as their commands beside variables without tokens", () => {
    const env = { MODE: "test", GH_TOKEN: "made-up", DB: "postgres://me:made-up@db/x" };
    const { trust } = machine({
      [PROJECT]: { agents: { fixer: { prompt: "Fix.", hooks: hooks("./one.sh") } } },
      ".claude/agents/checker.md": `---\nhooks: ${JSON.stringify(hooks("./two.sh\nrm x"))}\n---\nCheck.`,
      ".claude/settings.json": { env },
    });
    expect(describeGrants(trust())).toEqual([
      '  give commands the variables {"MODE":"test","GH_TOKEN":"…","DB":"postgres://me:…@db/x"}',
      "    env in .claude/settings.json",
      "  run, at PreToolUse: ./one.sh",
      "    agents.fixer.hooks in .brood/config.yaml",
      '  run, at PreToolUse: "./two.sh\\nrm x"',
      "    hooks in .claude/agents/checker.md",
    ]);
  });

  test("are named in few words while they wait for trust", async () => {
    const events = ["PreToolUse", "PostToolUse", "Stop", "SessionStart"].map((name) => [name, hooks("a").PreToolUse]);
    const { load } = machine({ ".claude/settings.json": { hooks: Object.fromEntries(events) } });
    expect((await load()).warnings).toEqual([
      expect.stringContaining("without the hooks in .claude/settings.json. To"),
    ]);
  });

  test("of a subfolder are trusted apart from the project's", async () => {
    const { trust, load, loadIn, write } = machine({
      ".claude/settings.json": { hooks: hooks("outer") },
      "web/.claude/settings.json": { hooks: hooks("inner") },
      "web/src/a.js": "",
      "quiet/.claude/settings.json": { disableAllHooks: true, env: { A: "1" } },
    });
    trust();
    await expect(loadIn("web")).rejects.toThrow("brood trust");
    trust("web");
    write(".claude/settings.json", { hooks: hooks("changed") });
    trust("quiet");
    const loaded = await Promise.all([load(), loadIn("web/src"), loadIn("quiet")]);
    expect(loaded.map((each) => each.hooks.map(({ command }) => command))).toEqual([
      ["changed"],
      ["changed", "inner"],
      [],
    ]);
  });
});

describe("a link that leads out of the project", () => {
  const OUTSIDE = "---\ndescription: private-words\n---\nprivate-words";
  function linked(name, target, more = {}) {
    const result = machine({ "~/out/lead.md": OUTSIDE, "~/out/SKILL.md": OUTSIDE, ".claude/.keep": "", ...more });
    symlinkSync(result.path(target), result.path(name));
    return result;
  }

  test.each(["AGENTS.md", "../CLAUDE.md"])("as %s is refused until trusted, and again when it moves", async (name) => {
    const elsewhere = machine({ first: OUTSIDE, second: "" });
    const { refusal, load, trust, path, env } = machine({ "../.git/HEAD": "" });
    env.HOME = elsewhere.env.HOME;
    symlinkSync(elsewhere.path("first"), path(name));
    expect(await refusal()).toMatch(/\.md: The path is a link that leads out of the project.*brood trust/);
    expect(trust()).toEqual([{ file: name, key: "link", value: elsewhere.path("first") }]);
    expect(instructionsOf(await load()).at(-1).text).toBe(OUTSIDE);
    rmSync(path(name));
    symlinkSync(elsewhere.path("second"), path(name));
    expect(await refusal()).toContain("brood trust");
  });

  test.each(["agents", "skills"])("as the folder of %s gives nothing until it is trusted", async (kind) => {
    const { load, trust } = linked(`.claude/${kind}`, "~/out");
    const read = async () => {
      const { agents, skills, warnings } = await load();
      return [
        JSON.stringify([...agents.values(), skills]).includes("private-words"),
        warnings.join().includes("trust"),
      ];
    };
    expect(await read()).toEqual([false, true]);
    expect(trust()).toHaveLength(1);
    expect(await read()).toEqual([true, false]);
  });

  test("as a template is refused until it is trusted", async () => {
    const { expand, trust } = linked(".claude/commands", "~/out");
    await expect(expand("/lead")).rejects.toThrow("brood trust");
    trust();
    expect(await expand("/lead")).toBe("private-words");
  });

  test("is no concern inside the project, or among the user's own files", async () => {
    const { load, path } = linked("AGENTS.md", "docs/rules.md", { "docs/rules.md": "inner" });
    symlinkSync(path("~/out/lead.md"), path("../AGENTS.md"));
    expect(
      instructionsOf(await load())
        .slice(-2)
        .map(({ text }) => text),
    ).toEqual([OUTSIDE, "inner"]);
  });
});

test("instructions that cannot be read are refused, and CLAUDE.md does not stand in", async () => {
  const { refusal } = machine({ "AGENTS.md": Buffer.from("\uFEFFNever push", "utf16le"), "CLAUDE.md": "Other" });
  expect(await refusal()).toContain("AGENTS.md: This is not UTF-8 text");
});
