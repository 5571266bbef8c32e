import { readFileSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { parseDuration } from "../../../orchestrator/settings/duration.ts";
import { projectFolder } from "../../../orchestrator/settings/project.ts";
import { SettingsFile } from "../../../orchestrator/settings/settings-file.ts";
import { validate } from "../../../orchestrator/settings/validate.ts";
import { LOCAL, machine, PROJECT, USER } from "./machine.ts";

describe("layers", () => {
  test("with no files, the documented defaults hold", async () => {
    const settings = await machine().load();
    expect(settings).toMatchObject({
      model: undefined,
      limits: { concurrency: 8, depth: 3, agents: 200, repeats: 5, tokens: null, cost: null },
      runTimeout: null,
      sandbox: null,
      warnings: [],
    });
    expect([...settings.agents.keys()]).toEqual(["lead", "general", "scout"]);
    expect(settings.agents.get("lead")).toMatchObject({
      turns: 200,
      timeouts: { heartbeat: 30_000, modelSilence: 120_000, modelProgress: 600_000, tool: 600_000, agent: null },
      retry: { attempts: 8, baseDelay: 1000, maxDelay: 60_000, restarts: 3, fallbackModels: [] },
    });
  });

  test("later wins, key by key: user, project, --config, a program's settings, flags", async () => {
    const { load, path } = machine({
      [USER]: { limits: { concurrency: 1, depth: 1, agents: 1, repeats: 3, turns: 1 } },
      [PROJECT]: { limits: { concurrency: 2, depth: 2, agents: 2, repeats: 2 }, timeouts: { tool: null } },
      "ci.yaml": { limits: { concurrency: 3, depth: 3, agents: 3 }, timeouts: { run: "1h" } },
    });
    const flags = { config: path("ci.yaml"), settings: { limits: { concurrency: 4, depth: 4 } }, concurrency: 5 };
    const { limits, agents, runTimeout } = await load({ ...flags, timeout: "2m" });
    expect(limits).toMatchObject({ concurrency: 5, depth: 4, agents: 3, repeats: 2 });
    expect(agents.get("general")).toMatchObject({ turns: 1, timeouts: { tool: null } });
    expect(runTimeout).toBe(120_000);
  });

  test("the user's file follows XDG_CONFIG_HOME", async () => {
    const { load, path, env } = machine({ "~/elsewhere/brood/config.yaml": "limits: { depth: 1 }" });
    env.XDG_CONFIG_HOME = path("~/elsewhere");
    expect((await load()).limits.depth).toBe(1);
  });

  test("rules and extensions add up, and a path starts at its file", async () => {
    const { load, path } = machine({
      [USER]: { permissions: { ask: ["bash"] }, extensions: ["./guard.ts"] },
      "~/.config/brood/guard.ts": "",
      "ci/more.yaml": {
        permissions: { deny: ["write"], allow: ["bash"] },
        extensions: ["../tool.ts"],
        sandbox: { write: ["out", "~/cache"] },
      },
      "tool.ts": "",
    });
    expect(await load({ config: path("ci/more.yaml") })).toMatchObject({
      rules: [
        { deny: [], ask: ["bash"], allow: [] },
        { deny: ["write"], ask: [], allow: ["bash"] },
      ],
      extensions: [{ path: path("~/.config/brood/guard.ts") }, { path: path("tool.ts") }],
      sandbox: { write: [path("ci/out"), path("~/cache")], network: [] },
    });
  });

  test.each([
    ["nothing", "", 3],
    ["comments alone", "# later\n", 3],
    ["sections with every line commented out", "limits:\n  # depth: 1\npermissions:\n  deny:\n", 3],
    ["a byte-order mark and CRLF", "\uFEFFlimits:\r\n  depth: 1\r\n", 1],
    ["no-break spaces", "limits:\n\u00a0\u00a0depth:\u00a01", 1],
    ["merge keys", "limits: { <<: { depth: 1 } }", 1],
    ["JSON indented with tabs", '{\n\t"limits": {\n\t\t"depth": 1\n\t}\n}', 1],
  ])("a file of %s loads", async (_, text, depth) => {
    expect((await machine({ [USER]: text }).load()).limits.depth).toBe(depth);
  });

  test("the project folder is the nearest with .brood or .git", () => {
    const { path, project } = machine({ "a/b/file": "", "inner/.brood/config.yaml": "", "inner/c/file": "" });
    expect([projectFolder(path("a/b")), projectFolder(path("inner/c"))]).toEqual([project, path("inner")]);
  });
});

describe("a wrong setting is named with its file", () => {
  test.each([
    ["limits: { concurency: 2 }", 'Unknown key "limits.concurency". Did you mean "concurrency"?'],
    ["Model: a/b", 'Unknown key "Model". Did you mean "model"?'],
    ["sandbox: { writes: [] }", 'Unknown key "sandbox.writes". Did you mean "write"?'],
    ["agents: { a: { limits: { depth: 1 } } }", 'Unknown key "agents.a.limits.depth". Choose from: turns.'],
    ["constructor: 1", 'Unknown key "constructor"'],
    ["limits: { concurrency: 0 }", "limits.concurrency must be a whole number from 1 up, not 0."],
    ["limits: { cost: $5 }", 'limits.cost must be a number of US dollars above zero, or null, not "$5".'],
    [
      "timeouts: { tool: 90 }",
      "timeouts.tool must be a duration above zero with its unit, such as 90s, or null, not 90.",
    ],
    ["timeouts: { heartbeat: 0s }", "timeouts.heartbeat must be a duration above zero"],
    ["effort: huge", "effort must be one of none, minimal, low"],
    ["passEnv: KEY", 'passEnv must be a list, not "KEY".'],
    ["- model", "The content must be a map of keys and values, not a list."],
    ["model: a\nmodel: b", 'The YAML has "model" twice.'],
    ["limits:\n\tdepth: 1", "The text is not valid YAML. Tabs are not allowed as indentation at line 2, column 1."],
    ["runtimes: { pi: { protocol: pi } }", "runtimes.pi needs command."],
    ["providers: { p: { api: anthropic } }", "providers.p needs baseUrl."],
    ["providers: { ollama: { baseUrl: 'localhost:1' } }", "providers.ollama.baseUrl must start with http://"],
    ["permissions: { deny: ['bash(rm'] }", '"bash(rm" is not a rule'],
    ["permissions: { deny: [WebFetch, 'bsh(rm *)'] }", 'The rule "bsh(rm *)" names no tool. Did you mean "bash"?'],
    ["extensions: [gone.ts]", "gone.ts is not a file"],
    ["retry: { fallbackModels: [nowhere/x] }", 'retry.fallbackModels: Unknown provider "nowhere"'],
    ["agents: { a: { tools: [reed] } }", 'agents.a: Unknown tool "reed". Did you mean "read"?'],
    ["agents: { a: { runtime: pi } }", 'agents.a: "pi" is not under runtimes'],
    ["agents: { a: { model: olama/x } }", 'Did you mean "ollama"?'],
    ["agents: { a: { model: sonet } }", 'agents.a: Unknown model "sonet"'],
    ["modelAliases: { a/b: c/d }", 'The alias "a/b" must be a name with no slash'],
    ["mcpServers: { m: {} }", "mcpServers.m: The server needs either a command or a url."],
  ])("%s", async (text, message) => {
    const { refusal, path } = machine({ [USER]: text });
    const said = await refusal();
    expect(said).toContain(`${path(USER)}: `);
    expect(said).toContain(message);
  });

  test("a file over 1 MB, one that is not text, and one that is missing", async () => {
    const { refusal, path } = machine({ big: "#".repeat(2 ** 20 + 1), wide: Buffer.from("model: a/b", "utf16le") });
    expect(await refusal({ config: path("big") })).toContain("over the limit of 1 MB");
    expect(await refusal({ config: path("wide") })).toContain("Save it as UTF-8");
    expect(await refusal({ config: path("gone") })).toContain("gone: There is no such file");
  });

  test("a second file, a link to nothing and Latin-1 are not passed over", async () => {
    expect(await machine({ [PROJECT]: "", ".brood/config.yml": "" }).refusal()).toContain("two settings files");
    expect(await machine({ [PROJECT]: Buffer.from("# é", "latin1") }).refusal()).toContain("not UTF-8");
    const { refusal, path } = machine({ ".brood/.keep": "" });
    symlinkSync("gone", path(PROJECT));
    expect(await refusal()).toContain("config.yaml: The path is a link to nothing");
  });

  test("a key written in place of its variable is not repeated", async () => {
    const said = await machine({ [USER]: { providers: { p: { ...LOCAL, apiKeyEnv: "sk-live-123456" } } } }).refusal();
    expect(said).toContain("providers.p.apiKeyEnv must be the name of the variable");
    expect(said).not.toContain("sk-live");
  });
});

describe("flags", () => {
  test.each([
    [{ concurrency: 1.5 }, "--concurrency must be a whole number"],
    [{ maxCost: Number.NaN }, "--max-cost must be a number"],
    [{ timeout: "10" }, "--timeout must be a duration"],
    [{ agent: "scuot" }, 'Unknown agent "scuot". Did you mean "scout"?'],
    [{ tools: ["bsh"] }, '--tools: Unknown tool "bsh". Did you mean "bash"?'],
    [{ tools: ["mcp__gone"] }, '--tools: Unknown tool "mcp__gone"'],
    [{ settings: { limit: {} } }, 'The settings option: Unknown key "limit"'],
  ])("%o is refused", async (flags, message) => {
    expect(await machine().refusal(flags)).toContain(message);
  });

  test.each([
    [{}, undefined],
    [{ tools: ["Read", "Glob", "bash"] }, ["read", "find", "bash"]],
    [{ readOnly: true }, ["read", "grep", "find", "ls", "ask", "todo", "delegate", "agents"]],
    [{ readOnly: true, tools: ["grep", "bash"] }, ["grep"]],
  ])("%o bounds the tools to %o", async (flags, bound) => {
    expect((await machine().load(flags)).toolBound).toEqual(bound);
  });
});

describe("a project can only tighten", () => {
  test.each([
    [10, 5, 5],
    [10, 50, 10],
    [10, null, 10],
    [null, 50, 50],
  ])("a budget: the user's %o and the project's %o give %o", async (user, project, budget) => {
    const both = (value) => ({ limits: { tokens: value, cost: value } });
    const { load } = machine({ [USER]: both(user), [PROJECT]: both(project) });
    expect((await load()).limits).toMatchObject({ tokens: budget, cost: budget });
    expect((await load({ maxCost: 99 })).limits.cost).toBe(99);
  });

  const open = { write: ["/srv/cache"], network: ["*.example.com"] };
  const closed = { write: [], network: [] };
  test.each([
    [open, false, {}, open],
    [open, true, {}, closed],
    [true, open, {}, closed],
    [
      open,
      { write: ["/", "/etc"], network: ["a.example.com", "b.test"] },
      {},
      { write: ["/srv/cache"], network: ["a.example.com"] },
    ],
    [false, open, {}, open],
    [undefined, open, { sandbox: true }, closed],
    [false, false, { sandbox: true }, closed],
    [open, undefined, { sandbox: true }, open],
  ])("the sandbox: %j, %j and the flags %j give %j", async (user, project, flags, sandbox) => {
    const { load } = machine({ [USER]: { sandbox: user }, [PROJECT]: { sandbox: project } });
    expect((await load(flags)).sandbox).toEqual(sandbox);
  });

  test("a link does not lead out of what the user opened", async () => {
    const { load, path } = machine({
      [USER]: { sandbox: { write: ["~/cache"] } },
      "~/cache/file": "",
      [PROJECT]: { sandbox: { write: ["~/cache/out"] } },
    });
    symlinkSync(path("~/.config"), path("~/cache/out"));
    expect((await load()).sandbox.write).toEqual([]);
  });
});

describe("durations", () => {
  test("carry their unit", () => {
    const times = ["250ms", "90s", "1.5 minutes", "2h", "30d", "0s"].map((text) => parseDuration(text, "--wait"));
    expect(times).toEqual([250, 90_000, 90_000, 7_200_000, 2_592_000_000, 0]);
  });

  test.each(["", "10", "soon", "-5s", "1h30m"])("%j is refused", (text) => {
    expect(() => parseDuration(text, "--wait")).toThrow("--wait must be a duration with its unit");
  });
});

describe("the manual", () => {
  const doc = (name) => readFileSync(new URL(`../../../docs/${name}`, import.meta.url), "utf8");

  test("ships the current JSON Schema (node scripts/settings-schema.ts writes it)", () => {
    const { $schema, title, ...shipped } = JSON.parse(doc("settings.schema.json"));
    expect(shipped).toEqual(JSON.parse(JSON.stringify(SettingsFile)));
  });

  test("shows only valid settings, and mentions every key", () => {
    const examples = [...doc("settings.md").matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) =>
      validate(SettingsFile, parse(text)),
    );
    const shown = Object.keys(Object.assign({ $schema: "" }, ...examples));
    expect(shown.sort()).toEqual(Object.keys(SettingsFile.properties).sort());
  });
});
