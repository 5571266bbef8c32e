import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { searchable } from "../../../protocol/rules/verdict.ts";
import { judge } from "../../../worker/rules/judge.ts";

const top = mkdtempSync(join(tmpdir(), "brood-rules-"));
const project = join(top, "build", "project");
const worktree = join(top, "worktrees/1.1");
const copies = { folders: [join(top, "worktrees")], originalCwd: project };
for (const folder of [
  join(project, "secrets/deep"),
  join(project, "src"),
  join(project, ".git"),
  join(worktree, "src"),
]) {
  mkdirSync(folder, { recursive: true });
}
writeFileSync(join(worktree, ".git"), "gitdir: elsewhere");
for (const file of [".env", "secrets/deep/key", "src/a.ts"]) writeFileSync(join(project, file), "");
symlinkSync("prod.env", join(project, "dangling"));
symlinkSync("secrets/deep", join(project, "shortcut"));
symlinkSync("../notes", join(project, "src/named.env"));
afterAll(() => rmSync(top, { recursive: true }));

const set = (lists) => ({ deny: [], ask: [], allow: [], ...lists });
const verdict = async (sets, tool, args, cwd = project) =>
  (await judge(sets.map(set), { tool, args }, { cwd, project, copies })).verdict;

test.each([
  ["*.env", "prod.env", "deny"],
  ["*.env", ".env", "deny"],
  ["*.env", "a/.b/prod.env", "deny"],
  ["*.env", "sub/../prod.env", "deny"],
  ["*.env", "../../outside.env", "deny"],
  ["*.env", "dangling", "deny"],
  ["*.env", "src/named.env", "deny"],
  ["*.env", "prod.env.example", "allow"],
  ["**/*.env", "../../outside.env", "deny"],
  ["*.{pem,key}", "a.key", "deny"],
  ["secrets", "a/secrets/key", "deny"],
  ["secrets/", "secrets/deep/key", "deny"],
  ["secrets/**", "shortcut/key", "deny"],
  ["secrets/**", "a/secrets/key", "allow"],
  ["secrets/**", join(project, "secrets/key"), "deny"],
  ["shortcut/*", "secrets/deep/key", "deny"],
  ["./.env", ".env", "deny"],
  ["./.env", "src/.env", "allow"],
  ["/src/*.ts", "src/a.ts", "deny"],
  ["src/*.ts", "src/deep/a.ts", "allow"],
  ["**/src/*.ts", "a/src/a.ts", "deny"],
  ["app/(shop)/[id]/**", "app/(shop)/[id]/page.ts", "deny"],
  ["../sibling/**", "../sibling/a", "deny"],
  [`${top}/other/**`, "../../other/a", "deny"],
  [`/${top}/other/**`, "../../other/a", "deny"],
  ["~/.example/**", "~/.example/a", "deny"],
  ["build", "src/a.ts", "allow"],
])("write(%s) on %s gives %s", async (pattern, path, expected) => {
  expect(await verdict([{ deny: [`write(${pattern})`] }], "write", { path })).toBe(expected);
});

test("a pattern means the same in a subfolder, and in a worktree", async () => {
  for (const cwd of [join(project, "src"), join(worktree, "src")]) {
    expect(await verdict([{ deny: ["write(src/*.ts)"] }], "write", { path: "a.ts" }, cwd)).toBe("deny");
  }
});

test.each([`${project}/secrets/**`, `/${project}/secrets`, "shortcut/*", "./secrets"])(
  "a rule on %s guards the copy in a worktree, against its own agent and any other",
  async (pattern) => {
    const rules = [{ deny: [`write(${pattern})`] }];
    expect(await verdict(rules, "write", { path: "secrets/deep/key" }, worktree)).toBe("deny");
    expect(await verdict(rules, "bash", { command: `echo > ${worktree}/secrets/deep/key` })).toBe("deny");
    expect(await verdict(rules, "write", { path: "src/a.ts" }, worktree)).toBe("allow");
  },
);

test("a command is judged in its cwd", async () => {
  expect(await verdict([{ deny: ["write(secrets/**)"] }], "bash", { command: "echo > a", cwd: "secrets" })).toBe(
    "deny",
  );
});

test.each([
  ["write(*.env)", "edit", { path: "a.env" }, "deny"],
  ["Edit(*.env)", "write", { path: "a.env" }, "deny"],
  ["edit", "write", { path: "a.env" }, "allow"],
  ["write(*.env)", "read", { path: "a.env" }, "allow"],
  ["Read(*.env)", "grep", { pattern: "KEY", path: "a.env" }, "deny"],
  ["read(*.env)", "grep", { pattern: "KEY" }, "allow"],
  ["read(secrets/**)", "grep", { pattern: "KEY", path: "secrets" }, "deny"],
  ["mcp__files", "mcp__Files__read", {}, "deny"],
  ["mcp__files__*", "mcp__files__read", {}, "deny"],
  ["mcp__files", "mcp__files2__read", {}, "allow"],
  ["Subagent", "delegate", { task: "go" }, "deny"],
  ["ToolSearch", "tool_search", { query: "tickets" }, "deny"],
  ["Task(fixer)", "delegate", { agent: "fixer", task: "go" }, "deny"],
  ["Task(Explore)", "delegate", { agent: "explore", task: "go" }, "deny"],
  ["delegate(general)", "delegate", { task: "go" }, "deny"],
  ["delegate(fixer)", "delegate", { agent: "scout", task: "fixer" }, "allow"],
  ["Agent(isolation:worktree)", "delegate", { task: "go", isolation: "worktree" }, "deny"],
  ["Agent(isolation:*)", "delegate", { task: "go" }, "allow"],
  ["deploy(prod*)", "deploy", { to: "production" }, "deny"],
  ["deploy(prod*)", "deploy", { to: "staging" }, "allow"],
])("the rule %s on %s %j gives %s", async (rule, tool, args, expected) => {
  expect(await verdict([{ deny: [rule] }], tool, args)).toBe(expected);
});

test.each([
  ["write(*.env)", "echo A=1 >> prod.env", "deny"],
  ["write(*.env)", "{ echo; } &> dangling", "deny"],
  ["write(*.env)", "echo | sudo tee -a .env", "deny"],
  ["write(*.env)", 'echo > "$name.env"', "deny"],
  ["write(*.env)", 'echo > "$file"', "ask"],
  ["write(*.env)", 'echo > "$TMPDIR/run-$n.log"', "allow"],
  ["write(*.env)", "cat prod.env > copy", "allow"],
  ["write(secrets/**)", "cd secrets && echo > key", "deny"],
  ["write(secrets/**)", "echo > shortcut/../key", "deny"],
  ["write(secrets/**)", 'cd "$dir" && echo > key', "ask"],
  ["write(~/.example)", "echo > ~/.example", "deny"],
  ["write(~/.example)", "cd; echo >> .example", "deny"],
  ["write(~/.example)", "cd -P && echo >> .example", "deny"],
  ["write", "ls > /dev/null 2>&1", "allow"],
  ["read(*.env)", "wc < .env", "deny"],
  ["read(*.env)", "head -n 3 .env", "deny"],
  ["read(*.env)", 'cat "$file"', "allow"],
  ...[
    ...["grep -in -A 2 KEY .env", "grep -e KEY .env", "grep -f .env a", "sed -n 1,5p .env", "sed -e p -- .env"],
    ...["awk -F = '{print $2}' .env", "cut -d= -f2 .env", "sort .env", "base64 <.en?", "dd if=.env", "cp .env a"],
    ...["cat .e*", "head src/../.[a-z]nv", "grep -rn KEY", "grep -R KEY .", "rg --hidden KEY", "rg -g .env KEY"],
    ...["cd src && git grep KEY ..", "git --no-pager grep KEY", "git -C src grep KEY ..", "git grep KEY -- '*.env'"],
    ...["git blame .env", "diff -ru . src", "cp -t src .env", "ls | rg KEY .env", "jq --arg a b . .env"],
    ...["cd src; grep -r KEY .", "cd src || grep -r KEY .", "(cd src && ls); grep -r KEY .", "cd $a && grep -r KEY ."],
    ...['f=.env; cat "$f"', 'for f in .e*; do head "$f"; done', "cat .{env,npmrc}", 'cat "$PWD/.env"'],
    ...["find . -type f -exec grep KEY {} +", "find . -name '.e*' | xargs cat", "echo .env | xargs cat"],
    ...["cd src && cd .. && grep -r KEY .", "cd src && cd - && grep -r KEY ."],
  ].map((command) => ["read(.env)", command, "deny"]),
  ...[
    ...["grep .env .gitignore", "sed s/a/.env/ a", "cp example .env", "cat *", "grep -r KEY src", "rg KEY"],
    ...["grep -r --include=*.ts KEY .", "grep -r --exclude=.env KEY .", "ls -l .env", "echo KEY | grep .env"],
    ...[
      "cd src && ls && grep -r KEY . | head",
      "git -C src grep KEY",
      "git grep KEY -- '*.ts'",
      "git grep KEY ':!.env'",
    ],
    ...[
      "find . -name '*.ts' | xargs grep KEY",
      "find src -type f -exec cat {} +",
      "find . -name .env",
      'cat "$a"/.env.d',
    ],
    ...["jq --arg a b .env package.json", "yq e .env package.json"],
  ].map((command) => ["read(.env)", command, "allow"]),
  ["read(secrets/**)", "rg KEY", "deny"],
  ["read(secrets/**)", "git log | rg KEY", "allow"],
  ["read(secrets/**)", "grep -r --exclude=secrets KEY .", "deny"],
  ["read(secrets/**)", "grep -r --exclude-dir=secrets KEY .", "allow"],
])("the rule %s on the command %j gives %s", async (rule, command, expected) => {
  expect(await verdict([{ deny: [rule] }], "bash", { command })).toBe(expected);
});

test.each([
  [[], "allow"],
  [[{ ask: ["write"], allow: ["write(src/**)"] }], "allow"],
  [[{ ask: ["write"] }, { allow: ["write"] }], "ask"],
  [[{ deny: ["write"], allow: ["write"] }], "deny"],
  [[{ ask: ["write"] }, { deny: ["write(*.ts)"] }], "deny"],
])("sets add up, and allow lifts only the ask beside it: %j gives %s", async (sets, expected) => {
  expect(await verdict(sets, "write", { path: "src/a.ts" })).toBe(expected);
});

test.each([
  ["src", "allow"],
  ["..", "ask"],
  ["~", "ask"],
])("a command that is allowed here, with the cwd %s, gives %s", async (cwd, expected) => {
  const rules = [{ ask: ["bash"], allow: ["bash(rm -rf build)"] }];
  expect(await verdict(rules, "bash", { command: "rm -rf build", cwd })).toBe(expected);
});

test("a link in an allowed folder does not carry the allowance out of it", async () => {
  expect(await verdict([{ ask: ["write"], allow: ["write(src/**)"] }], "write", { path: "src/named.env" })).toBe("ask");
});

test("a search leaves out the files that read rules guard", () => {
  const rules = [set({ deny: ["read(*.key)"], ask: ["read(*.env)"], allow: ["read(test.env)"] })];
  const maySearch = searchable(rules, { cwd: project, project });
  const found = ["a.key", "a.env", "test.env", "a.ts"].filter((name) => maySearch(join(project, name)));
  expect(found).toEqual(["test.env", "a.ts"]);
});

test.each([`${"*a".repeat(12)}b`, "a\\\\\\\\"])("a pattern that never ends, %s, denies the call", async (pattern) => {
  const asking = verdict([{ deny: [`read(${pattern})`] }], "read", { path: "a".repeat(200) });
  await expect(asking).rejects.toThrow("the call is denied");
});
