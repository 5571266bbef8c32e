import { rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { touchesOf } from "../../../orchestrator/engine/attempt/touched-paths.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { parseMarkdown } from "../../../orchestrator/settings/instructions/markdown.ts";
import { matchesAny, parseRuleFile } from "../../../orchestrator/settings/instructions/path-rules.ts";
import { instructionsOf } from "./instructions-of.ts";
import { machine, PROJECT, USER } from "./machine.ts";

const textsOf = (settings) => instructionsOf(settings).map(({ text }) => text);
const texts = async (files) => textsOf(await machine(files).load());
const onTouch = ({ instructions, project }, path) =>
  instructions.onTouch(instructions.finderFor(project)(path), () => true);

describe("the files of a start", () => {
  const FILES = {
    "~/.pi/agent/SYSTEM.md": "system",
    ".pi/APPEND_SYSTEM.md": "appended",
    "~/.claude/CLAUDE.md": "claude's",
    "~/.claude/rules/own.md": "own rule",
    "~/.pi/agent/AGENTS.md": "pi's",
    "~/.config/brood/AGENTS.md": "brood's",
    "../CLAUDE.md": "outer\nrule",
    "AGENTS.md": "agents",
    "CLAUDE.md": "claude",
    ".claude/CLAUDE.md": "inner",
    ".claude/rules/deep/style.md": "rule",
    "CLAUDE.local.md": "local",
  };

  test("come the user's first and then outermost first", async () => {
    expect(await texts(FILES)).toEqual(Object.values(FILES));
  });

  test("are the same with CRLF, a byte-order mark and names in another letter case", async () => {
    const saved = Object.entries(FILES).map(([path, text]) => [
      path.replace(/[\w.]+$/, (name) => name.toLowerCase().replace(/md$/, "MD")),
      `\uFEFF${text.replace("\n", "\r\n")}\r\n`,
    ]);
    expect(await texts(Object.fromEntries(saved))).toEqual(Object.values(FILES));
  });

  test("follow importFrom, by which a project cannot leave out the user's own", async () => {
    expect(await texts({ ...FILES, [USER]: { importFrom: [] } })).toEqual(["brood's", "agents"]);
    expect(await texts({ ...FILES, [PROJECT]: { importFrom: [] } })).toEqual(
      Object.values(FILES).filter((text) => !["appended", "claude", "inner", "rule"].includes(text)),
    );
  });

  test("come once, as a link, a copy or an import", async () => {
    const { load, path } = machine({
      "AGENTS.md": "one",
      ".claude/CLAUDE.md": "one\r\n",
      "CLAUDE.local.md": "@AGENTS.md",
    });
    symlinkSync("AGENTS.md", path("CLAUDE.md"));
    expect(textsOf(await load())).toEqual(["one", "@AGENTS.md"]);
  });

  test("lose AGENTS.md to an override, and doctor is told", async () => {
    const { load, path } = machine({ "AGENTS.override.md": "override", "AGENTS.md": "agents", "CLAUDE.md": "claude" });
    const findings = new Findings();
    expect(textsOf(await load({}, findings))).toEqual(["override", "claude"]);
    expect(findings.dropped).toEqual([
      { source: path("AGENTS.md"), what: expect.stringContaining("override.md wins") },
    ]);
  });

  test("lose the user's APPEND_SYSTEM.md only to that of a trusted project", async () => {
    const { load, trust } = machine({ "~/.pi/agent/APPEND_SYSTEM.md": "own", ".pi/APPEND_SYSTEM.md": "project's" });
    expect(textsOf(await load())).toEqual(["own", "project's"]);
    trust();
    expect(textsOf(await load())).toEqual(["project's"]);
  });

  test("lose what claudeMdExcludes names, but none of the user's own to a clone", async () => {
    const excluding = { CLAUDEMDEXCLUDES: ["**/CLAUDE.md", "**/rules/old/**"] };
    const files = { "~/.claude/CLAUDE.md": "own", "CLAUDE.md": "a", ".claude/rules/old/b.md": "b", "AGENTS.md": "c" };
    expect(await texts({ ...files, ".claude/settings.json": excluding })).toEqual(["own", "c"]);
    expect(await texts({ ...files, "~/.claude/settings.json": excluding })).toEqual(["c"]);
  });

  test.each(["~/.claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/a.md", "docs/style.md"])(
    "stop the run when %s cannot be read",
    async (name) => {
      const { refusal, path } = machine({ "CLAUDE.md": "@docs/style.md", [name]: Buffer.from("\uFEFFNo", "utf16le") });
      expect(await refusal()).toMatch(new RegExp(`^${path(name)}.*not UTF-8`));
    },
  );

  test("stay as they were read, whatever becomes of them in the run", async () => {
    const { load, path, write } = machine({ "AGENTS.md": "@a.md", "a.md": "imported" });
    const settings = await load();
    write("AGENTS.md", "changed");
    rmSync(path("a.md"));
    expect(textsOf(settings)).toEqual(["@a.md", "imported"]);
  });

  test("have a limit on their size in all, and what is past it is named", async () => {
    const large = Object.fromEntries(["a", "b", "c"].map((name) => [`.claude/rules/${name}.md`, name.repeat(900_000)]));
    const settings = await machine(large).load();
    expect([textsOf(settings).length, settings.warnings]).toEqual([2, [expect.stringMatching(/c\.md: .*2 MB/)]]);
  });
});

describe("an import", () => {
  test.each([
    ["See @a.md, (@b.md) and **@c.md**.\n- @my\\ notes.md", ["a.md,", "b.md)", "c.md**.", "my notes.md"]],
    ["me@example.com `@a.md` ``x ` @b.md`` <!-- @c.md --> text <!-- @d.md -->", []],
    ["````\n```\n@a.md\n````\n@b.md\n- ~~~js\n  @c.md\n  ~~~\n```@d.md``` @e.md", ["b.md", "e.md"]],
    [
      '[@a.md](a.md) |@b.md|x "@c.md" **Style**:@d.md @app/[id]/e.md',
      ["a.md", "b.md", "c.md", "d.md", "app/[id]/e.md"],
    ],
    ["A lone ` here.\n\n@a.md\n\nAnd ` one more.", ["a.md"]],
  ])("in %j is %j", (text, mentions) => {
    expect(parseMarkdown(text).mentions).toEqual(mentions);
  });

  test("goes with its block comment, which stays in code and when it never ends", () => {
    const text = "a\n<!-- note\n@b.md\n-->\n<!-- note --> c\n```\n<!-- code -->\n```\n<!-- open";
    expect(parseMarkdown(text)).toEqual({ text: "a\nc\n```\n<!-- code -->\n```\n<!-- open", mentions: [] });
  });

  test("starts at its file's folder or at home, may end a sentence, and may lead in a circle", async () => {
    const files = {
      "~/.claude/CLAUDE.md": "@~/notes/my\\ own.md",
      "~/notes/my own.md": "own",
      "CLAUDE.md": "See @docs/a.md#style. And @package.json!",
      "docs/a.md": "(@b.md)",
      "docs/b.md": "@a.md @../CLAUDE.md",
      "package.json": '{ "see": " @docs/c.md" }',
    };
    expect(await texts({ ...files, "docs/c.md": "not wanted" })).toEqual(Object.values(files));
  });

  test("goes four deep, counted along the shortest way", async () => {
    const chain = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`${n}.md`, `@${n + 1}.md`]));
    const deep = await machine({ ...chain, "CLAUDE.md": "@1.md" }).load();
    expect([textsOf(deep).length, deep.warnings]).toEqual([5, [expect.stringMatching(/5\.md, .*over 4 imports deep/)]]);
    const short = await machine({ ...chain, "6.md": "end", "CLAUDE.md": "@1.md @4.md" }).load();
    expect([textsOf(short).at(-1), short.warnings]).toEqual(["end", []]);
  });

  test("of nothing is a warning if it is surely a path, and so is one of a picture", async () => {
    const findings = new Findings();
    const files = { "CLAUDE.md": "Ask @alice about @gone.md and @logo.png", "logo.png": Buffer.from([137, 80, 255]) };
    const { warnings } = await machine(files).load({}, findings);
    expect(warnings).toEqual([expect.stringMatching(/gone\.md.*no such file/), expect.stringMatching(/logo.*UTF-8/)]);
    expect(findings.dropped).toMatchObject([{ what: expect.stringContaining("@alice") }]);
  });

  test.each(["~/out.md", "../home/out.md", "docs/link.md", ".env"])("of %s waits for trust", async (name) => {
    const { load, path, trust } = machine({
      "CLAUDE.md": `@${name}`,
      "~/out.md": "mine",
      ".env": "mine",
      "docs/a": "",
    });
    symlinkSync(path("~/out.md"), path("docs/link.md"));
    const before = await load();
    expect([textsOf(before), before.warnings]).toEqual([[`@${name}`], [expect.stringContaining("brood trust")]]);
    expect(trust()).toMatchObject([{ file: "CLAUDE.md", key: "import" }]);
    expect(textsOf(await load())).toEqual([`@${name}`, "mine"]);
  });

  test("in a subfolder's file or a path rule is found by trust too", async () => {
    const { load, path, trust } = machine({
      "a/b/CLAUDE.md": "@~/one.md",
      ".claude/rules/r.md": "---\npaths: a/**\n---\n@~/two.md",
      "~/one.md": "one",
      "~/two.md": "two",
    });
    expect(onTouch(await load(), path("a/b/c")).omissions).toHaveLength(2);
    trust();
    const { files, omissions } = onTouch(await load(), path("a/b/c"));
    expect([files.map(({ text }) => text), omissions]).toEqual([["@~/one.md", "one", "@~/two.md", "two"], []]);
  });

  test("in a project's file gains no trust by way of the user's own", async () => {
    const files = { "~/.claude/CLAUDE.md": "@../../project/a.md", "a.md": "@~/out.md", "~/out.md": "mine" };
    expect(await texts(files)).not.toContain("mine");
  });
});

describe("a rule with paths", () => {
  test.each([
    'paths:\n  - "src/**/*.{ts,tsx}"\n  - "**/*.css"',
    "Paths:\n  - src/**/*.{ts,tsx} # code\n  - **/*.css",
    "PATHS: src/**/*.{ts,tsx}, **/*.css",
    "paths: [src/**/*.{ts,tsx}, '**/*.css']",
  ])("may be written %j", (head) => {
    const paths = ["src/**/*.{ts,tsx}", "**/*.css"];
    expect(parseRuleFile(`---\n${head}\n---\nBody`)).toEqual({ body: "Body", paths, otherKeys: [] });
  });

  test.each(["---\nAll of this.", "---\nAll of\n---\nthis."])("is not what %j is", (text) => {
    expect(parseRuleFile(text)).toMatchObject({ body: text, paths: [] });
  });

  test("matches from the folder that holds its .claude", () => {
    const patterns = ["{src,lib}/**/*.{ts,tsx}", "*.css", "!src/old/**"];
    const all = ["/p/src/a.ts", "/p/lib/b/c.tsx", "/p/x/a.css", "/p/x/src/a.ts", "/p/src/old/a.ts", "/q/a.css"];
    expect(all.filter((path) => matchesAny(patterns, "/p", path))).toEqual(all.slice(0, 3));
  });
});

describe("a subfolder", () => {
  test("announces its skills when it is touched", async () => {
    const { load, path } = machine({
      "web/.claude/skills/ship/SKILL.md": "---\ndescription: Ships the site\n---\nSteps.",
      "web/.claude/skills/wipe/SKILL.md": "---\ndisable-model-invocation: true\n---\nSteps.",
      "web/.claude/skills/broken/SKILL.md": "---\ndescription: No end",
    });
    const { files, omissions } = onTouch(await load(), path("web/a.ts"));
    expect(files).toMatchObject([
      { text: expect.stringMatching(/first\.\n- ship: Ships the site \(ship\/SKILL.md[^\n]*$/) },
    ]);
    expect(omissions).toMatchObject([{ message: expect.stringContaining("broken/SKILL.md") }]);
  });

  test("of agents has no instructions, whatever an agent is called", async () => {
    const { load, path } = machine({ ".claude/agents/claude.md": "---\nname: claude\n---\nHelp." });
    expect(onTouch(await load(), path(".claude/agents/claude.md")).files).toEqual([]);
  });

  test.each([
    ["cat 'sub/a b/f'", "sub/a b/f"],
    ["ls -l t2", "t2"],
    ["npm test && grep docs src", "src"],
    ["sh -c 'cd web'", "web"],
  ])("is touched by %s", (command, touched) => {
    const where = { cwd: "/p", project: "/p", copies: { folders: [], originalCwd: "/p" } };
    const paths = touchesOf("a", where, "/p")({ type: "tool.started", agent: "a", args: { command } });
    expect(paths.at(-1)).toBe(`/p/${touched}`);
    expect(paths.join()).not.toMatch(/test|docs/);
  });
});
