// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders under test
import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expandTask, warnOfCalls } from "../../../orchestrator/runs/expand-task.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { readSkills } from "../../../orchestrator/settings/skills.ts";
import { openProject } from "../../../orchestrator/settings/sources.ts";
import { checkTemplates } from "../../../orchestrator/settings/templates/check.ts";
import { findCalled } from "../../../orchestrator/settings/templates/find.ts";
import { shellLinesOf } from "../../../orchestrator/settings/templates/shell-lines.ts";
import { LOCAL, machine, USER } from "./machine.ts";

const GO = ".claude/commands/go.md";
const CLAUDE = ".claude/settings.json";
const file = (head, body = "The steps.") => `---\n${head}\n---\n${body}`;
const TWO_PROVIDERS = { model: "mine/big", providers: { mine: LOCAL, other: LOCAL } };

function setUp(files, variables) {
  const world = machine(files, variables);
  const invocation = { cwd: world.project, flags: {}, env: world.env };
  const call = (task, more = {}) => expandTask(task, { ...invocation, ...more });
  const where = async () => (await openProject(invocation)).where;
  return {
    ...world,
    call,
    where,
    expand: async (task) => (await call(task)).task,
    /** What `doctor` would list as dropped, and warn of. */
    async named() {
      const findings = new Findings();
      readSkills(await where(), findings);
      checkTemplates(await where(), findings);
      return [...findings.dropped.map(({ what }) => what), ...findings.warnings];
    },
    skills: async () =>
      readSkills(await where(), new Findings()).filter(({ path }) => path.startsWith(world.path(".."))),
  };
}

describe("skills", () => {
  const files = {
    ".agents/skills/ship/SKILL.md": file("name: ship\ndescription: Use when: releasing\nwhen_to_use: Or tagging"),
    ".agents/skills/ship/examples/SKILL.md": file("name: sample\ndescription: Part of another skill"),
    "~/.claude/skills/ship/SKILL.md": file("name: ship\ndescription: The user's"),
    "~/.claude/skills/group/wipe/skill.md": file(
      "description: Wipes\ndisable-model-invocation: true",
      "Wipe $ARGUMENTS.",
    ),
    ".pi/skills/bare/SKILL.md": "# Sorts the mail\n\nRun `sort $1`.",
    ".pi/skills/loose.md": file("description: One file"),
    ".pi/skills/README.md": "About these.",
    ".pi/skills/broken/SKILL.md": "---\ndescription: No end",
  };

  test("each has a name and a description, and what is no skill is named", async () => {
    const { skills, named } = setUp(files);
    expect((await skills()).map(({ name, description, hidden }) => [name, description, hidden])).toEqual([
      ["ship", "Use when: releasing Or tagging", false],
      ["loose", "One file", false],
      ["bare", "Sorts the mail", false],
      ["wipe", "Wipes", true],
    ]);
    expect((await named()).join("\n")).toMatch(/needs a description.*the skill ship: .* wins.*broken\/SKILL.md/s);
  });

  test.each(["/skill:", "/"])("%sname puts the body in the task, of a hidden skill too", async (prefix) => {
    const { expand, path } = setUp(files);
    expect(await expand(`${prefix}ship v2`)).toContain(`${path(".agents/skills/ship")}.\n\nThe steps.\n\nv2`);
    expect(await expand(`${prefix}wipe the cache`)).toMatch(/\n\nWipe the cache\.$/);
    expect(await expand(`${prefix}bare today`)).toMatch(/`sort \$1`\.\n\ntoday$/);
    await expect(expand(`${prefix}shp it`)).rejects.toThrow('"shp". Did you mean "ship"?');
    await expect(expand(`${prefix}broken now`)).rejects.toThrow("The front matter does not end");
  });

  test("a template keeps its name, and user-invocable: false leaves only /skill:name", async () => {
    const { expand, named } = setUp({
      [GO]: "The template.",
      ".claude/skills/go/SKILL.md": "The skill.",
      ".claude/skills/lore/SKILL.md": file("User-Invocable: no"),
    });
    expect(await expand("/go")).toBe("The template.");
    expect(await expand("/skill:go")).toContain("The skill.");
    await expect(expand("/lore")).rejects.toThrow("use /skill:lore");
    expect(await expand("/skill:lore")).toContain("The steps.");
    expect(await named()).toEqual([expect.stringMatching(/the call \/go: .*go.md wins/)]);
  });

  test("Claude Code's rules and overrides hide one from the model", async () => {
    const names = ["deploy", "deploy-docs", "pay", "gone", "quiet"];
    const { skills, expand } = setUp({
      ...Object.fromEntries(names.map((name) => [`.claude/skills/${name}/SKILL.md`, "Steps."])),
      [CLAUDE]: {
        Permissions: { Deny: ["Skill(Deploy *)"], ask: ["Skill(skill:pay)"] },
        skillOverrides: { gone: "off", quiet: "name-only" },
      },
    });
    expect((await skills()).flatMap(({ name, description, hidden }) => (hidden ? [] : name + description))).toEqual([
      "deploy-docsSteps.",
      "quiet",
    ]);
    expect(await expand("/deploy")).toContain("Steps.");
    await expect(expand("/gone")).rejects.toThrow("skillOverrides");
  });

  test("a project cannot bring back one that the user has turned off", async () => {
    const { skills } = setUp({
      "~/.claude/skills/pay/SKILL.md": "Steps.",
      "~/.claude/settings.json": { skillOverrides: { pay: "off" } },
      [CLAUDE]: { skillOverrides: { pay: "on" } },
    });
    expect(await skills()).toMatchObject([{ name: "pay", hidden: true }]);
  });

  test("a package's have its name and its variables, and their bare names while those are free", async () => {
    const world = setUp({
      [GO]: "The project's.",
      "../kit/commands/go.md": "The kit's.",
      "../kit/commands/lint.md": "Lint.",
      "../kit/skills/pdf/SKILL.md": file("name: forms", "Run ${CLAUDE_PLUGIN_ROOT}/fill, not ${HOME}."),
    });
    const where = await world.where();
    const root = world.path("../kit");
    const kit = { inProject: false, package: { name: "kit", root, variables: { CLAUDE_PLUGIN_ROOT: root } } };
    where.folders.skills.push({ ...kit, path: `${root}/skills` });
    where.folders.prompts.push(
      { ...kit, path: `${root}/commands` },
      { ...kit, path: `${root}/plugin.json`, inline: { name: "about", text: "Inline." } },
    );
    const names = (...calls) => calls.map((name) => findCalled(name, "", where).name);
    expect(names("go", "kit:go", "lint", "about")).toEqual(["go", "kit:go", "kit:lint", "kit:about"]);
    expect(new Set(names("kit:forms", "forms", "kit:pdf", "skill:forms"))).toEqual(new Set(["kit:forms"]));
    expect(readSkills(where, new Findings())[0]).toMatchObject({
      body: `Run ${root}/fill, not \${HOME}.`,
      variables: { CLAUDE_PLUGIN_ROOT: root },
    });
  });
});

describe("templates", () => {
  test.each([
    ["Check $ARGUMENTS.", 'a  "b c"\nd', 'Check a  "b c"\nd.'],
    ["$2, then $1$3", `don't "b c"`, "b c, then don't"],
    ["$1 and $ARGUMENTS", "$2 $& $ARGUMENTS", "$2 and $2 $& $ARGUMENTS"],
    ["${1} ${4:-none} ${@:2} ${@:2:1} $ARGUMENTS[0] $@", "a b c", "a none b c b a a b c"],
    ["Fix $2", 'a b "c d"\ne', 'Fix b\n\na "c d"\ne'],
    ["Fix ${@:1:2}", "a b c", "Fix a b\n\nc"],
    ["Spend $100, $0.50 or $1.50 on $1", "it", "Spend $100, $0.50 or $1.50 on it"],
    ["Move $0 from $1 to $2", "a b", "Move a from b to $2"],
    [
      "Fix $1: awk -F':' '{print $0, $2}' $2; dirname \"$0\"",
      "a b",
      "Fix a: awk -F':' '{print $0, $2}' b; dirname \"$0\"",
    ],
    ["\\$1.00 \\$0 \\$ARGUMENTS \\$HOME \\\\$1", "a", "$1.00 $0 $ARGUMENTS \\$HOME \\\\a"],
    ["Use awk on the user's $1, don't guess", "log", "Use awk on the user's log, don't guess"],
    ["$1", '"the \\"fast\\" path"', 'the "fast" path'],
    [
      file("arguments: [issue, to-branch, x]", "$issue-fix on $to-branch$x, $issues \\$x"),
      "7 dev",
      "7-fix on dev, $issues $x",
    ],
    ["Say $1", "${CLAUDE_PROJECT_DIR} !`id` @AGENTS.md", "Say ${CLAUDE_PROJECT_DIR}\n\n!`id` @AGENTS.md"],
    ["---\n# Look first\nRead $1.\n---\nThen fix it.", "a", "---\n# Look first\nRead a.\n---\nThen fix it."],
    ["---\nFix $1", "a", "---\nFix a"],
    ["\uFEFF---\r\nargument-hint: [a] [b]\r\nARGUMENTS: what\r\n---\r\nFix $what\r\n", "it", "Fix it"],
  ])("%j with %j gives %j", async (template, args, task) => {
    expect(await setUp({ [GO]: template, "AGENTS.md": "Rules." }).expand(`/go ${args}`)).toBe(task);
  });

  const files = {
    ".pi/prompts/web/Review.md": "project",
    "~/.claude/commands/review.md": "user",
    "~/.config/brood/prompts/own.md": "own",
  };

  test("are found in subfolders and in the user's folders, the project's first", async () => {
    const tasks = await Promise.all(["/review", "/web:review", "/OWN"].map(setUp(files).expand));
    expect(tasks).toEqual(["project", "project", "own"]);
  });

  test.each(["/usr/bin/x fails", "/tmp", "/health returns 500", "see /review", "// a comment"])(
    "%j stays a task",
    async (task) => {
      expect(await setUp(files).expand(task)).toBe(task);
    },
  );

  test("one that would expand past a task's size is refused before it is built", async () => {
    const { expand } = setUp({ [GO]: "$@ ".repeat(30_000) });
    await expect(expand(`/go ${"x".repeat(100_000)}`)).rejects.toThrow("expands to over 4 MB");
  });

  test("a batch, which expands none, is told of a task that names one", async () => {
    const { project: cwd, env } = setUp(files);
    const warnings = (...tasks) => warnOfCalls(tasks, { cwd, flags: {}, env });
    expect(await warnings("Fix it", "/health is down")).toEqual([]);
    expect(await warnings("Fix it", "/Review a.ts")).toEqual([expect.stringContaining("/Review")]);
  });

  test("a slip in a name is refused, and so is an MCP server that there is not", async () => {
    await expect(setUp(files).expand("/reveiw this")).rejects.toThrow('Did you mean "review"?');
    await expect(setUp(files).expand("/mcp__desk__triage 7")).rejects.toThrow("names no MCP server");
  });
});

describe("shell lines", () => {
  test("are found as Claude Code finds them, but not in a code span", () => {
    const body = "!`a` x !`b c`\nK=!`no` `` !`no` `` `no !` and `no`\n```!\nd\ne `f`\n```\n```\n!`g`\n```";
    expect(shellLinesOf(body)).toEqual(["a", "b c", "d\ne `f`", "g"]);
  });

  test("a project's need trust, and again when one has changed", async () => {
    const { call, trust, write, named } = setUp({ [GO]: "!`date`", ".claude/skills/s/SKILL.md": "!`id`" });
    await expect(call("/go")).rejects.toThrow("`date`. To allow that, run `brood trust`");
    expect((await trust()).map(({ key, value }) => `${key} ${value}`).sort()).toEqual(["shell date", "shell id"]);
    expect((await named()).join()).not.toContain("trust");
    write(GO, "!`date` !`pwd`");
    await expect(call("/go")).rejects.toThrow("`pwd`. To allow that");
  });

  test.each(["scripts/a.sh", ".claude/skills/s/b.sh"])("need trust again when %s has changed", async (script) => {
    const { trust, write, named } = setUp({
      ".claude/skills/s/SKILL.md": "!`./scripts/a.sh` !`bash ${CLAUDE_SKILL_DIR}/b.sh`",
      [script]: "true",
    });
    trust();
    expect((await named()).join()).not.toContain("trust");
    write(script, "false");
    expect((await named()).join()).toContain("its shell lines need `brood trust`");
  });

  test("a run without bash refuses them, and Claude Code's setting leaves them out", async () => {
    const { call, write } = setUp({ "~/.claude/commands/go.md": "Now: !`git log $1`" });
    await expect(call("/go", { flags: { readOnly: true } })).rejects.toThrow("--read-only does not allow");
    await expect(call("/go", { flags: { tools: ["read"] } })).rejects.toThrow("--tools without bash");
    write(CLAUDE, { disableSkillShellExecution: true });
    const { task, warnings } = await call("/go main");
    expect(task).toMatch(/^Now: \[This shell line was not run.*\]\n\nmain$/);
    expect(warnings).toEqual([expect.stringContaining("disableSkillShellExecution")]);
  });
});

describe("@file", () => {
  const attached = (task) =>
    Array.from(task.matchAll(/<file path=".*\/(.*)">\n(.*)/g), ([, name, text]) => `${name} ${text}`);

  test("brings in a file once, and nothing that only looks like one", async () => {
    const body = "See @a.txt, @./a.txt and @$1. me@b.txt @types/node @Override `@b.txt`\n```\n@b.txt\n```";
    const { call } = setUp({ [GO]: body, "a.txt": "A $1 @b.txt !`id`", "b.txt": "B" });
    const { task, warnings } = await call("/go b.txt");
    expect(task).toContain(body.replace("$1", "b.txt"));
    expect([attached(task), warnings]).toEqual([["a.txt A $1 @b.txt !`id`"], []]);
  });

  test("starts at a skill's own folder, and at the working folder for a template", async () => {
    const { expand } = setUp({
      ...{ [GO]: "@a.txt", ".claude/commands/a.txt": "beside", "a.txt": "project's" },
      ...{ ".claude/skills/s/SKILL.md": "@a.txt", ".claude/skills/s/a.txt": "own" },
    });
    expect([await expand("/go"), await expand("/s")].flatMap(attached)).toEqual(["a.txt project's", "a.txt own"]);
  });

  test("names what it leaves out, and needs trust to leave the project", async () => {
    const { call, trust, path } = setUp({
      [GO]: "@key.pem @big.txt @logo.png @./gone.md @~/notes.txt @link.txt",
      [CLAUDE]: { permissions: { deny: ["Read(*.pem)"] } },
      "key.pem": "K",
      "big.txt": "x".repeat(300_000),
      "logo.png": Buffer.from([0x89, 0, 0xff]),
      "~/notes.txt": "N",
      "~/linked.txt": "L",
    });
    symlinkSync(path("~/linked.txt"), path("link.txt"));
    const { task, warnings } = await call("/go");
    expect(attached(task)).toEqual([]);
    const reasons = ["rule guards", "256 KB", "is an image", "no such file", "brood trust", "brood trust"];
    expect(warnings).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
    await trust();
    expect(attached((await call("/go")).task)).toEqual(["notes.txt N", "link.txt L"]);
  });
});

describe("front matter", () => {
  const HOOKS = "hooks:\n  Stop:\n    - hooks:\n        - command: $CLAUDE_SKILL_DIR/check.sh";

  test("becomes flags, and those that the person gave win", async () => {
    const head =
      "Model: mine/small\nEFFORT: High\ncontext: fork\nagent: Explore\ndisallowedTools: Write Bash(git push *)";
    const { call } = setUp({ [USER]: TWO_PROVIDERS, [GO]: file(head, "At ${CLAUDE_EFFORT}").replaceAll("\n", "\r\n") });
    const settings = { permissions: { deny: ["Write", "Bash(git push *)"] } };
    const { task, flags } = await call("/go");
    expect([task, flags]).toEqual(["At high", { agent: "scout", model: "mine/small", effort: "high", settings }]);
    const given = { agent: "general", model: "mine/big", effort: "low" };
    expect((await call("/go", { flags: given })).flags).toEqual({ settings });
  });

  test("a project's model of another provider needs trust, and one that the run lacks is named", async () => {
    const { call, trust } = setUp({
      [USER]: TWO_PROVIDERS,
      [GO]: file("model: other/x"),
      "~/.claude/commands/own.md": file("model: other/x"),
      ".claude/commands/quick.md": file("model: haiku"),
    });
    await expect(call("/go")).rejects.toThrow("of another provider than yours");
    expect((await call("/own")).flags).toEqual({ model: "other/x" });
    const { flags, warnings } = await call("/quick");
    expect([flags, warnings]).toEqual([{}, [expect.stringContaining("modelAliases.haiku")]]);
    await trust();
    expect((await call("/go")).flags).toEqual({ model: "other/x" });
  });

  test("its agent is no way around the lead's restrictions", async () => {
    const agents = { lead: { permissions: { deny: ["bash"] } } };
    const { call } = setUp({ [USER]: { agents }, [GO]: file("context: fork\nagent: general") });
    await expect(call("/go")).rejects.toThrow("add --agent general");
  });

  test("a project's hooks need trust, and stay for the rest of a conversation", async () => {
    const { call, trust, path, write } = setUp({
      ".claude/skills/safe/SKILL.md": file(HOOKS),
      ".claude/skills/safe/check.sh": "true",
      [GO]: file("disallowed-tools: Edit"),
    });
    await expect(call("/safe")).rejects.toThrow("brood trust");
    await trust();
    const hooks = { Stop: [{ hooks: [{ command: path(".claude/skills/safe/check.sh") }] }] };
    const { lasting } = await call("/safe");
    const conversation = { isWorking: false, lasting };
    expect((await call("/safe", { conversation })).flags).toEqual({ settings: { hooks } });
    expect((await call("/go", { conversation })).flags.settings).toEqual({ hooks, permissions: { deny: ["Edit"] } });
    write(".claude/skills/safe/check.sh", "false");
    await expect(call("/safe")).rejects.toThrow("brood trust");
  });

  test.each([
    ["context: fork", false, "must not see this conversation"],
    ["disallowed-tools: Edit", true, "once the lead has answered"],
    ["disalowed-tools: Edit", false, 'Did you mean "disallowed-tools"?'],
    ["shell: powershell", false, "Brood runs them in bash"],
    ["user-invocable: false", false, "not for a person to call"],
  ])("%s refuses a call in a conversation", async (head, isWorking, reason) => {
    const { call } = setUp({ [GO]: file(head, "!`date`") });
    await expect(call("/go", { conversation: { isWorking, lasting: {} } })).rejects.toThrow(reason);
  });

  test.each([
    ["Fix $1. Budget: $0 extra.", "$1 is the second argument"],
    ["Move $ARGUMENTS[0] to $1", "$1 is the first argument"],
    ["Review @$1", "gets the name alone"],
    [file("tools: Read"), "restricts nothing"],
  ])("doctor says what %j does not do", async (text, words) => {
    expect(await setUp({ [GO]: text }).named()).toEqual([expect.stringContaining(words)]);
  });

  test("doctor names each key that does not apply, with the reason", async () => {
    const head = "description: Goes\nallowed-tools: Read\nagent: scout\neffort: huge\ncolour: red\nlicense: MIT";
    const { named } = setUp({ [GO]: file(head), "~/.claude/skills/s/SKILL.md": file("model: opus\npaths: src/**") });
    const names = ["allowed-tools", "colour", "agent", "effort huge", "paths", "by itself, its model"];
    expect(await named()).toEqual(names.map((name) => expect.stringContaining(`${name}: `)));
  });
});
