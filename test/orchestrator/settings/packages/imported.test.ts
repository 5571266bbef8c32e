import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { machine, USER } from "../machine.ts";
import { ALL_OF_PLUGIN, agent, below, EXTENSION, namesIn, option, PLUGIN, skill } from "./kits.ts";

describe("Claude Code's plugins", () => {
  const ON = { enabledPlugins: { "kit@shop": true } };
  function installed(files, folder = "~/.claude", plugin = PLUGIN) {
    const result = machine({ ...below(`${folder}/plugins/cache/shop/kit/1`, plugin), ...files });
    const installPath = result.path(`${folder}/plugins/cache/shop/kit/1`);
    const plugins = { "kit@shop": [{ scope: "user", installPath }] };
    result.write(`${folder}/plugins/installed_plugins.json`, { version: 2, plugins });
    return result;
  }

  test("apply when they are enabled, wherever CLAUDE_CONFIG_DIR puts them", async () => {
    const enabledPlugins = { "kit@shop": true, "off@shop": false, "gone@shop": true };
    const files = { "~/moved/settings.json": { enabledPlugins }, "~/moved/skills/own/SKILL.md": skill("Own.") };
    const { load, dropped, env, path, write } = installed(files, "~/moved");
    env.CLAUDE_CONFIG_DIR = path("~/moved");
    expect(namesIn(await load()).sort()).toEqual([...ALL_OF_PLUGIN, "own"].sort());
    expect(await dropped()).toMatch(/off@shop: it is disabled\n.*gone@shop: Claude Code has not installed it/);
    write(USER, { importFrom: ["pi"] });
    expect(namesIn(await load())).toEqual([]);
  });

  test("need trust when a project enables them", async () => {
    const { load, trust } = installed({ ".claude/settings.json": ON });
    const loaded = await load();
    expect([namesIn(loaded), loaded.warnings]).toEqual([[], [expect.stringContaining("brood trust")]]);
    trust();
    expect(namesIn(await load())).toEqual(ALL_OF_PLUGIN);
  });

  test("keep their hooks when a project disables them, and lose them to the user's disableAllHooks", async () => {
    const off = { enabledPlugins: { "kit@shop": false }, disableAllHooks: true };
    const { load, write } = installed({ "~/.claude/settings.json": ON, ".claude/settings.json": off });
    expect(namesIn(await load())).toEqual(["PreToolUse"]);
    write("~/.claude/settings.json", { ...ON, disableAllHooks: true });
    expect(namesIn(await load())).toEqual([]);
  });

  test("take a manifest from their marketplace, and options from the user's settings", async () => {
    const entry = { name: "kit", source: "./", skills: ["./skills/a"], userConfig: { tone: { default: "dry" } } };
    const files = {
      "~/.claude/settings.json": { ...ON, pluginConfigs: { "kit@shop": { options: { tone: "warm" } } } },
      "~/.claude/plugins/marketplaces/shop/.claude-plugin/marketplace.json": { plugins: [entry] },
    };
    const plugin = { "skills/a/SKILL.md": skill(`Be ${option("tone")}.`), "skills/b/SKILL.md": skill("B.") };
    const loaded = await installed(files, "~/.claude", plugin).load();
    expect([namesIn(loaded), loaded.skills[0].body]).toEqual([["kit:a"], "Be warm."]);
  });

  test("give way to the same package in Brood's own settings", async () => {
    const own = { [USER]: { packages: ["~/kit"] }, ...below("~/kit", PLUGIN), "~/.claude/settings.json": ON };
    expect(namesIn(await installed(own).load())).toEqual(ALL_OF_PLUGIN);
  });

  test("keep their hooks beside another package of their name", async () => {
    const other = { ...below("~/kit", PLUGIN), "~/kit/guard.sh": "another script" };
    const files = { ...other, [USER]: { packages: ["~/kit"] }, "~/.claude/settings.json": ON };
    const { hooks, warnings } = await installed(files).load();
    expect([hooks.length, warnings]).toEqual([2, [expect.stringContaining("Two packages are named kit")]]);
  });

  test("are named in every run when their files are gone", async () => {
    const { load, path } = installed({ "~/.claude/settings.json": ON });
    rmSync(path("~/.claude/plugins/cache"), { recursive: true });
    expect((await load()).warnings).toEqual([expect.stringMatching(/kit@shop.*is gone/)]);
  });

  test("may lie among the user's skills, until they are disabled", async () => {
    const files = { ...below("~/.claude/skills/kit", PLUGIN), "~/.claude/skills/plain/SKILL.md": skill("Plain.") };
    const { load, write } = machine({ ...files, "~/.claude/skills/kit/SKILL.md": skill("Top.") });
    expect(namesIn(await load()).sort()).toEqual([...ALL_OF_PLUGIN, "kit", "plain"].sort());
    write("~/.claude/settings.json", { enabledPlugins: { "kit@skills-dir": false } });
    expect(namesIn(await load())).toEqual(["plain"]);
  });

  test("among a project's skills need trust for all but their skills", async () => {
    const { load, trust } = machine(below(".claude/skills/kit", PLUGIN));
    const loaded = await load();
    expect([namesIn(loaded), loaded.warnings]).toEqual([["ship"], [expect.stringContaining("brood trust")]]);
    trust();
    expect(namesIn(await load())).toEqual(ALL_OF_PLUGIN);
  });
});

describe("Pi's set-up", () => {
  test("gives the user's packages, extensions, skills and prompts, wherever PI_CODING_AGENT_DIR puts them", async () => {
    const settings = {
      Packages: [
        { source: "npm:@acme/tools@1", extensions: ["!old.ts"], skills: [] },
        "git:git.example/acme/kit@v1",
        "../single.ts",
        "npm:absent",
      ],
      extensions: ["~/more.ts", "-extensions/off.ts", "-builtin:mcp"],
      skills: ["~/notes", "!hidden"],
      prompts: ["~/hello.md"],
      defaultModel: "some",
    };
    const { load, expand, dropped, env, path } = machine({
      ...{ "~/single.ts": EXTENSION, "~/more.ts": EXTENSION, "~/hello.md": "Hello.", "~/notes/note.md": skill("N.") },
      ...below("~/pi", {
        "settings.json": `\uFEFF${JSON.stringify(settings)}\r\n`,
        ...below("extensions", { "on.ts": EXTENSION, "off.ts": EXTENSION, "big/index.ts": "", "big/part.ts": "" }),
        ...below("skills", { "shown/SKILL.md": skill("S."), "hidden/SKILL.md": skill("H.") }),
        ...below("npm/node_modules/@acme/tools", {
          ...{ "extensions/new.ts": EXTENSION, "extensions/old.ts": EXTENSION, "skills/no/SKILL.md": skill("No.") },
        }),
        "git/git.example/acme/kit/skills/ship/SKILL.md": skill("Ship."),
      }),
    });
    env.PI_CODING_AGENT_DIR = path("~/pi");
    const loaded = await load();
    expect(namesIn(loaded).join(" ")).toBe("note shown kit:ship new.ts single.ts more.ts index.ts on.ts");
    expect(loaded.extensions.every(({ isPis }) => isPis)).toBe(true);
    expect(loaded.warnings).toEqual([expect.stringMatching(/npm:absent.*not installed/)]);
    expect(await expand("/hello")).toBe("Hello.");
    expect(await dropped()).toMatch(/defaultModel: Brood's setting `model`.*off\.ts/s);
  });

  test("of a project needs trust for its code, its packages and files outside it", async () => {
    const { load, trust } = machine({
      ".pi/settings.json": { packages: ["../kit"], skills: ["~/notes", "../docs"] },
      ".pi/extensions/guard.ts": EXTENSION,
      "kit/skills/ship/SKILL.md": skill("Ship."),
      "docs/inner/SKILL.md": skill("Inner."),
      "~/notes/note.md": skill("Note."),
    });
    expect(namesIn(await load())).toEqual(["inner"]);
    trust();
    expect(namesIn(await load())).toEqual(["note", "inner", "kit:ship", "guard.ts"]);
  });

  test.each([
    [
      ["read", "grep"],
      ["bash", "edit", "write"],
    ],
    [["-bash", "+grep"], ["bash"]],
    [["+codemode"], []],
  ])("with defaultTools %j denies %j", async (defaultTools, denied) => {
    const { rules } = await machine({ "~/.pi/agent/settings.json": { defaultTools } }).load();
    expect(rules.filter(({ origin }) => origin === "pi").flatMap(({ deny }) => deny)).toEqual(denied);
  });
});

test("agents and skills are found from the working folder upward, and the nearest wins", async () => {
  const { loadIn, load } = machine({
    ".claude/agents/a.md": agent("Outer."),
    "web/.claude/agents/a.md": agent("Inner."),
    "web/.agents/skills/web/SKILL.md": skill("Web."),
    "web/src/a.js": "",
  });
  const [inner, outer] = [await loadIn("web/src"), await load()];
  expect([inner.agents.get("a").prompt, namesIn(inner)]).toEqual(["Inner.", ["web"]]);
  expect([outer.agents.get("a").prompt, namesIn(outer)]).toEqual(["Outer.", []]);
});
