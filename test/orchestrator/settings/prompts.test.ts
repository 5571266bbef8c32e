// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders under test
import { describe, expect, test } from "vitest";
import { machine } from "./machine.ts";

const skill = (head, body = "The steps.") => `---\n${head}\n---\n${body}`;

test("context files come outermost first, one a folder", async () => {
  const { load } = machine({ "../CLAUDE.md": "\uFEFFouter\r\nrule", "AGENTS.md": "inner", "CLAUDE.md": "@AGENTS.md" });
  expect((await load()).contextFiles.slice(-2).map(({ text }) => text)).toEqual(["outer\nrule", "inner"]);
});

describe("skills", () => {
  const files = {
    ".agents/skills/ship/SKILL.md": skill("name: ship\ndescription: Use when: releasing"),
    ".agents/skills/ship/examples/SKILL.md": skill("name: sample\ndescription: Part of another skill"),
    "~/.claude/skills/ship/SKILL.md": skill("name: ship\ndescription: The user's"),
    "~/.claude/skills/group/wipe/skill.md": skill(
      "description: Wipes\ndisable-model-invocation: true",
      "Wipe $ARGUMENTS.",
    ),
    ".pi/skills/empty/SKILL.md": "No description.",
  };

  test("the model learns a name, a description and a path", async () => {
    const { load, path } = machine(files);
    const { skills, warnings } = await load();
    expect(skills.filter((skill) => skill.path.startsWith(path("..")))).toEqual([
      { name: "ship", description: "Use when: releasing", path: path(".agents/skills/ship/SKILL.md") },
    ]);
    expect(warnings).toEqual([expect.stringContaining("empty/SKILL.md: A skill needs a description")]);
  });

  test("/skill:name puts the body in the task, of a hidden skill too", async () => {
    const { expand, path } = machine(files);
    expect(await expand("/skill:ship v2")).toContain(`${path(".agents/skills/ship")}.\n\nThe steps.\n\nv2`);
    expect(await expand("/skill:wipe the cache")).toMatch(/\n\nWipe the cache\.$/);
    await expect(expand("/skill:shp")).rejects.toThrow('There is no skill "shp". Did you mean "ship"?');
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
    ["Spend $100 or $1.50", "today", "Spend $100 or $1.50\n\ntoday"],
    ["\uFEFF---\r\nargument-hint: [a] [b]\r\n---\r\nFix $1\r\n", "it", "Fix it"],
  ])("%j with %j gives %j", async (template, args, task) => {
    expect(await machine({ ".claude/commands/go.md": template }).expand(`/go ${args}`)).toBe(task);
  });

  const files = {
    ".pi/prompts/web/Review.md": "project",
    "~/.claude/commands/review.md": "user",
    "~/.config/brood/prompts/own.md": "own",
  };

  test("are found in subfolders and in the user's folders, the project's first", async () => {
    const tasks = await Promise.all(["/review", "/web:review", "/OWN"].map(machine(files).expand));
    expect(tasks).toEqual(["project", "project", "own"]);
  });

  test.each(["/usr/bin/x fails", "/tmp", "/health returns 500", "see /review", "// a comment"])(
    "%j stays a task",
    async (task) => {
      expect(await machine(files).expand(task)).toBe(task);
    },
  );

  test("one that would expand past a task's size is refused before it is built", async () => {
    const { expand } = machine({ ".claude/commands/go.md": "$@ ".repeat(30_000) });
    await expect(expand(`/go ${"x".repeat(100_000)}`)).rejects.toThrow("expands to over 4 MB");
  });

  test("a slip in a name is refused", async () => {
    await expect(machine(files).expand("/reveiw this")).rejects.toThrow('Did you mean "review"?');
  });
});
