import { existsSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { machine, PROJECT, USER } from "../machine.ts";
import { ALL_OF_PLUGIN, agent, below, EXTENSION, hook, namesIn, option, PLUGIN, ROOT, skill } from "./kits.ts";

const withKit = (files, variables) => machine({ [USER]: { packages: ["~/kit"] }, ...below("~/kit", files) }, variables);

test("a plugin brings its parts, which know where it lies", async () => {
  const { load, expand, path } = withKit(PLUGIN);
  const loaded = await load();
  expect([namesIn(loaded), loaded.warnings]).toEqual([ALL_OF_PLUGIN, []]);
  expect(loaded.mcpServers.plugin_kit_db.args).toEqual([path("~/kit/db.js")]);
  const data = loaded.hooks[0].variables.CLAUDE_PLUGIN_DATA;
  expect([loaded.dataFolders, existsSync(data)]).toEqual([[data], false]);
  expect(await expand("/kit:audit")).toBe(`Audit with ${path("~/kit/list.txt")}`);
});

test("a manifest's paths and inline parts replace, add and merge, also as saved on Windows", async () => {
  const manifest = {
    Name: "kit",
    Agents: "./other/judge.md",
    SKILLS: ["./more", "./missing"],
    Commands: { about: { content: "About it." }, state: { source: "./commands/audit.md", description: "The state" } },
    Hooks: ["./hooks/hooks.json", "./other/hooks.json", hook("true", "Stop")],
    mcpservers: [{ web: { url: "http://127.0.0.1:1/mcp" } }, "./big.mcpb"],
    lspServers: {},
  };
  const { load, expand, dropped } = withKit({
    ...PLUGIN,
    ".claude-plugin/plugin.json": `\uFEFF${JSON.stringify(manifest, null, 2).replaceAll("\n", "\r\n")}`,
    "other/judge.md": agent("Judge."),
    "other/hooks.json": { Hooks: hook("true", "PostToolUse"), modules: [] },
    "more/plan/SKILL.md": skill("Plan."),
    "bin/tool": "",
  });
  expect(namesIn(await load()).join(" ")).toBe(
    "kit:judge kit:ship kit:plan PreToolUse PostToolUse Stop plugin_kit_db plugin_kit_web",
  );
  expect([await expand("/kit:about"), await expand("/state")]).toEqual(["About it.", expect.stringMatching(/^Audit/)]);
  const lines = await dropped();
  for (const named of [
    "lspServers: Brood runs no",
    "bin: all of it",
    "agents: all of it",
    "./missing",
    "big.mcpb",
    "key modules",
  ])
    expect(lines).toContain(named);
});

test("options have their default or their variable, and a sensitive one reaches no prompt", async () => {
  const userConfig = { region: { default: "eu" }, token: { sensitive: true }, team: { required: true } };
  const mcpServers = {
    db: { command: "db", args: [option("region")], env: { KEY: option("token") } },
    chat: { command: "chat", args: [option("team")] },
  };
  const { load, expand } = withKit(
    {
      ".claude-plugin/plugin.json": { name: "kit", userConfig, mcpServers },
      "commands/say.md": `${option("region")} ${option("token")}`,
    },
    { CLAUDE_PLUGIN_OPTION_TOKEN: "made-up-token-1" },
  );
  const loaded = await load();
  expect(loaded.mcpServers.plugin_kit_db).toMatchObject({ args: ["eu"], env: { KEY: "made-up-token-1" } });
  expect(loaded.unavailableServers.plugin_kit_chat).toContain("CLAUDE_PLUGIN_OPTION_TEAM");
  expect(await expand("/say")).toBe(`eu ${option("token")}`);
});

test("a Pi package's lists take globs and exclusions", async () => {
  const pi = { extensions: ["./src/*.ts", "!old.ts", "lib"], skills: ["res"], prompts: ["res/p/*.md"], themes: ["t"] };
  const { load, expand, dropped } = withKit({
    "package.json": { name: "@acme/kit", pi },
    ...{ "src/new.ts": EXTENSION, "src/old.ts": EXTENSION, "lib/index.ts": EXTENSION, "lib/part.ts": "" },
    ...{ "res/ship/SKILL.md": skill("Ship."), "res/p/hello.md": "Hello." },
    ".mcp.json": { authors: { command: "own" } },
  });
  expect(namesIn(await load())).toEqual(["acme-kit:ship", "new.ts", "index.ts"]);
  expect(await expand("/hello")).toBe("Hello.");
  expect(await dropped()).toMatch(/\.mcp\.json: all of it.*themes.*old\.ts/s);
});

test.each([
  [
    { "agents/a.md": agent("A."), "extensions/b.ts": EXTENSION, ".mcp.json": { db: { command: "db" } } },
    "kit:a db b.ts",
  ],
  [{ "pdf/SKILL.md": skill("Read."), "README.md": "About", "index.js": "" }, "kit:pdf"],
  [{ "SKILL.md": skill("One.") }, "kit:kit"],
])("a plain folder goes by what it holds", async (files, names) => {
  expect(namesIn(await withKit(files).load()).join(" ")).toBe(names);
});

test("no path or link leads out of a package", async () => {
  const { load, path, write } = withKit({
    ".claude-plugin/plugin.json": { name: "kit", skills: "../out", hooks: `${ROOT}/../out/hooks.json` },
    "package.json": { pi: { extensions: ["../out/*.ts"] } },
    "agents/own.md": agent("Own."),
  });
  const outside = { "SKILL.md": skill("Private."), "hooks.json": hook("true"), "a.ts": EXTENSION };
  for (const [name, content] of Object.entries(outside)) write(`~/out/${name}`, content);
  symlinkSync(path("~/out/SKILL.md"), path("~/kit/agents/linked.md"));
  const loaded = await load();
  expect(namesIn(loaded)).toEqual(["kit:own"]);
  expect(loaded.warnings.filter((warning) => warning.includes("leads out of the package"))).toHaveLength(4);
});

test.each([
  [{ "hooks/hooks.json": "{" }, /hooks\.json: The file is not valid JSON/],
  [{ ".claude-plugin/plugin.json": { agents: [1] } }, /plugin\.json: agents must be a list/],
  [{}, /There is no folder/],
])("a package that cannot be read stops the run", async (files, message) => {
  expect(await withKit(files).refusal()).toMatch(message);
});

test("trust covers the script that a shell line of a project's package names", () => {
  const files = { "commands/state.md": `!\`sh ${ROOT}/state.sh\``, "state.sh": "" };
  const { trust, write } = machine({ [PROJECT]: { packages: ["~/kit"] }, ...below("~/kit", files) });
  const before = trust();
  write("~/kit/state.sh", "changed");
  expect(trust()).not.toEqual(before);
});

test("a run fetches nothing", async () => {
  expect(await machine({ [USER]: { packages: ["npm:kit"] } }).refusal()).toContain("brood add npm:kit");
  expect((await machine({ [PROJECT]: { packages: ["npm:kit"] } }).load()).warnings).toEqual([
    expect.stringMatching(/without packages in \.brood.*brood trust/),
  ]);
});

test.each(["guard.sh", "db.js"])("a project's package needs trust, which covers its %s", async (script) => {
  const { load, trust, write, refusal } = machine({ [PROJECT]: { packages: ["~/kit"] }, ...below("~/kit", PLUGIN) });
  expect(namesIn(await load())).toEqual([]);
  trust();
  write("~/kit/agents/critic.md", agent("Criticise more."));
  expect(namesIn(await load())).toEqual(ALL_OF_PLUGIN);
  write(`~/kit/${script}`, "changed");
  expect(await refusal()).toContain("brood trust");
});

test("a plain folder that is laid out as a project brings what its .claude has, and the rest is named", async () => {
  const { load, expand, dropped } = machine({
    [USER]: { packages: ["~/kit"] },
    ...below("~/kit", {
      ".claude/agents/critic.md": agent("Criticise."),
      ".claude/commands/audit.md": "Audit.",
      ".claude/skills/ship/SKILL.md": skill("Ship."),
      ".claude/settings.json": {},
      "loose/SKILL.md": skill("Loose."),
      "rules/style.md": "Style.",
      "CLAUDE.md": "Rules.",
    }),
  });
  expect([namesIn(await load()), await expand("/audit")]).toEqual([["kit:critic", "kit:loose", "kit:ship"], "Audit."]);
  expect(await dropped()).toMatch(/CLAUDE.md: .*no instructions.*rules: .*no instructions.*settings.json: all of it/s);
});

test("a glob of Pi's that selects nothing is named", async () => {
  const { dropped } = machine({
    "~/.pi/agent/settings.json": { packages: ["~/kit"], prompts: ["~/notes/*.md"] },
    "~/kit/package.json": { pi: { skills: ["./nothing/*"] } },
  });
  expect((await dropped()).match(/the pattern \S+/g)).toEqual([
    "the pattern ./nothing/*:",
    "the pattern ~/notes/*.md:",
  ]);
});
