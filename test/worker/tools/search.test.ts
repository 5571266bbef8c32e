import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { forbidding, numbered, workbench } from "./workbench.ts";

const filled = (names, content = "hit\n") => Object.fromEntries(names.split(/\s+/).map((name) => [name, content]));

describe("what is searched", () => {
  const tree = {
    ...filled(`a.log keep.log A.LOG top.txt ... build/x lib/build lib/top.txt lib/b.log lib/c.tmp lib/deep/d.tmp
      lib/gen/x lib/gen/y.tmp gen/x docs/a/b.md docs/a/c.txt [odd]/gen/x local.txt`),
    ".gitignore": "\uFEFF*.log\r\n!keep.log\r\n/top.txt\r\nbuild/\r\ngen/\r\n*.tmp\r\ndocs/**/*.txt\r\n",
    "lib/.gitignore": "!b.log\n!gen/\n",
    "lib/deep/.gitignore": "!*.tmp\n",
    "[odd]/.gitignore": "!gen\n",
  };

  test.each([".", "lib", "lib/gen", "docs/a"])("under %s it is what Git would add", async (path) => {
    const bench = workbench({ ...tree, ".git/info/exclude": "local.txt\n" });
    const git = (...args) => execFileSync("git", args, { cwd: bench.at(path), encoding: "utf8", stdio: "pipe" });
    git("init", "-q", bench.cwd);
    const expected = git("-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard").trim().split("\n");
    const found = await bench.lines("find", { pattern: "*" }, { cwd: bench.at(path) });
    expect(found.filter((name) => !name.endsWith("/")).sort()).toEqual(expected.sort());
  });

  test("the rules hold outside a repository too, for grep and ls", async () => {
    const bench = workbench(tree);
    expect(await bench.lines("grep", { pattern: "hit", path: "lib/gen" })).toEqual(["lib/gen/x:1:hit"]);
    expect(await bench.text("ls", { path: "docs/a" })).toMatch(/^b.md\n\[Left out by .gitignore: 1\./);
  });

  test("an ignored folder or file is searched when it is named", async () => {
    const bench = workbench({ ".gitignore": "vendor\ndist\n", "vendor/a/dist/x": "hit" });
    expect(await bench.text("grep", { pattern: "hit" })).toMatch(/No matches.*Left out by .gitignore/);
    for (const path of ["vendor/a", "vendor/a/dist/x"]) {
      expect(await bench.text("grep", { pattern: "hit", path })).toBe("vendor/a/dist/x:1:hit");
    }
  });

  test("a repository inside another has only its own rules", async () => {
    const bench = workbench({ ".gitignore": "*.log", "inner/.git": "gitdir: elsewhere", "inner/a.log": "" });
    expect(await bench.lines("find", { pattern: "*.log" })).toEqual(["inner/a.log"]);
  });

  test("links, pipes and binary files are listed but not searched, and .git is neither", async () => {
    const bench = workbench({ ...filled(".git/config .hidden b/x"), image: "hit\0" });
    symlinkSync("..", bench.at("b/loop"));
    execFileSync("mkfifo", [bench.at("b/.gitignore")]);
    expect(await bench.lines("grep", { pattern: "hit" })).toEqual([".hidden:1:hit", "b/x:1:hit"]);
    expect(await bench.lines("find", { pattern: "*" })).toEqual([
      ".hidden",
      "b/",
      "b/.gitignore",
      "b/loop",
      "b/x",
      "image",
    ]);
    expect(await bench.text("ls", {})).toBe(".hidden\nb/\nimage");
  });

  test("a file that a rule guards is searched only when it is named, and so judged", async () => {
    const bench = workbench(filled("open prod.env"));
    const rules = { maySearch: (path) => path !== bench.at("prod.env") };
    expect(await bench.text("grep", { pattern: "hit" }, rules)).toBe("open:1:hit\n[Could not be read: 1.]");
    expect(await bench.text("grep", { pattern: "hit", path: "prod.env" }, rules)).toBe("prod.env:1:hit");
  });

  test("what the sandbox forbids is passed over and counted", async () => {
    const bench = workbench(filled("open secret.txt secrets/a"));
    expect(await bench.text("grep", { pattern: "hit" }, forbidding("secret"))).toBe(
      "open:1:hit\n[Could not be read: 2.]",
    );
  });
});

describe("find", () => {
  test.each([
    [{ pattern: "*.ts" }, ["a.ts", "src/b.ts", "src/deep/c.ts"]],
    [{ pattern: "**/*.md" }, ["read.md"]],
    [{ pattern: "src/*.ts" }, ["src/b.ts"]],
    [{ pattern: "./*.{md,ts}" }, ["a.ts", "read.md"]],
    [{ pattern: "[!ab].ts" }, ["src/deep/c.ts"]],
    [{ pattern: "deep/*", path: "src" }, ["src/deep/c.ts"]],
    [{ pattern: "*/" }, ["src/", "src/deep/"]],
  ])("%j finds %j", async (args, expected) => {
    expect(await workbench(filled("src/deep/c.ts src/b.ts read.md a.ts")).lines("find", args)).toEqual(expected);
  });

  test("a glob that leaves the folder points to path", async () => {
    await expect(workbench().run("find", { pattern: "../*.ts" })).rejects.toThrow(/relative to "path"/);
  });
});

describe("grep", () => {
  test.each([
    [{ pattern: "^one$" }, ["a.ts:1:one"]],
    [{ pattern: "(?i)^ONE" }, ["a.ts:1:one", "b/c.md:1:One-two"]],
    [{ pattern: "e\\-t", glob: "*.md" }, ["b/c.md:1:One-two"]],
    [{ pattern: "two", glob: "!*.md" }, ["a.ts:3:two é"]],
    [{ pattern: "o \\p{L}" }, ["a.ts:3:two é"]],
    [{ pattern: "^$" }, ["a.ts:2:"]],
    [{ pattern: "one\\s+two" }, []],
  ])("%j finds %j", async (args, expected) => {
    const bench = workbench({ "a.ts": "\uFEFFone\r\n\r\ntwo é\r\n", "b/c.md": "One-two" });
    expect(await bench.lines("grep", args)).toEqual(expected);
  });

  test("lines keep their numbers through a large file, and a huge line is shown around its match", async () => {
    const bench = workbench({
      file: `${numbered(400_000)}${"x".repeat(2 ** 20 - 3)}needle${"y".repeat(2 ** 21)}\nneedle`,
    });
    expect(await bench.lines("grep", { pattern: "needle|^399999$" })).toEqual([
      "file:399999:399999",
      `file:400001:…${"x".repeat(100)}needle${"y".repeat(194)}…`,
      "file:400002:needle",
    ]);
  });

  test.each([numbered(9000), `${"日".repeat(200)}\n`.repeat(500)])(
    "too many matches (%#) say how to get the rest",
    async (file) => {
      expect(await workbench({ file }).text("grep", { pattern: "." })).toMatch(
        /^file:1:.*\[Stopped after \d+ lines. Narrow/s,
      );
    },
  );

  test.each([
    ["call(", /Unterminated group.*backslash/],
    ["[[:space:]]+", /no \[:space:\]/],
  ])("%s is refused with %s", async (pattern, reason) => {
    await expect(workbench().run("grep", { pattern })).rejects.toThrow(reason);
  });
});

test.each([
  ["grep", "(a+)+$"],
  ["find", `${"*a".repeat(20)}*b`],
])("%s with a pattern that would take years leaves timers running, and can be stopped", async (name, pattern) => {
  const bench = workbench({ ["a".repeat(200)]: `${"a".repeat(200)}!` });
  await expect(bench.run(name, { pattern }, { signal: AbortSignal.timeout(400) })).rejects.toThrow(/timeout/);
});

test("grep ignores case and shows the lines around a match when it is asked to", async () => {
  const bench = workbench({ a: "1\nTODO\n3\ntodo\n5\n6\n7\nTodo\n", b: "todo\r\n2\r\n3\r\n" });
  expect(await bench.lines("grep", { pattern: "todo", ignoreCase: true, context: 1 })).toEqual([
    ...["a-1-1", "a:2:TODO", "a-3-3", "a:4:todo", "a-5-5", "--", "a-7-7", "a:8:Todo"],
    ...["--", "b:1:todo", "b-2-2"],
  ]);
});

test("the lines around a match are found across the pieces of a large file", async () => {
  const lines = Array.from({ length: 70_000 }, (_, index) => String(index + 1).padStart(15));
  const bench = workbench({ a: `${lines.join("\n")}\n` });
  for (const line of [65_536, 65_537]) {
    expect(await bench.lines("grep", { pattern: ` ${line}$`, context: 2 })).toEqual(
      [-2, -1, 0, 1, 2].map((step) => ["a", line + step, lines[line + step - 1]].join(step ? "-" : ":")),
    );
  }
});

test("a glob that the library would never finish reading is refused", async () => {
  await expect(workbench().run("find", { pattern: `**/a${"\\".repeat(1000)}` })).rejects.toThrow("cannot be read");
});
