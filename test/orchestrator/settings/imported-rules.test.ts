import { describe, expect, onTestFinished, test, vi } from "vitest";
import { searchable } from "../../../protocol/rules/verdict.ts";
import { judge } from "../../../worker/rules/judge.ts";
import { machine, PROJECT, USER } from "./machine.ts";

/** What the rules of a machine with these files say to a call. */
async function rulesOf(files) {
  const { load, project, env, path } = machine(files);
  vi.stubEnv("HOME", env.HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  const { rules } = await load();
  const where = { cwd: project, project };
  return {
    verdict: async (tool, args) => (await judge(rules, { tool, args }, where)).verdict,
    maySearch: (name) => searchable(rules, where)(path(name)),
  };
}

describe("Claude Code's rules", () => {
  const deny = (...rules) => ({ permissions: { deny: rules } });

  test.each([
    [".claude/settings.json", "Read(./.env)", "read", { path: ".env" }],
    [".claude/settings.json", "Read(./.env)", "write", { path: ".env" }],
    [".claude/settings.json", "Read(secrets/**)", "read", { path: "web/secrets/a" }],
    [".claude/settings.local.json", "Edit", "write", { path: "a" }],
    ["~/.claude/settings.json", "Bash(rm -rf:*)", "bash", { command: "ls && rm -rf build" }],
    ["~/.claude/settings.json", "Read(/notes/**)", "read", { path: "~/.claude/notes/a" }],
    ["~/.claude/settings.json", "mcp__*", "mcp__db__drop", {}],
  ])("in %s, %s denies %s %j with no trust", async (name, rule, tool, args) => {
    const { verdict } = await rulesOf({ [name]: deny("WebFetch(domain:a.test)", "Stop Task", rule) });
    expect([await verdict(tool, args), await verdict("ls", {})]).toEqual(["deny", "allow"]);
  });

  test("no allow lifts an ask, and a file may be as an editor saves it", async () => {
    const text = '\uFEFF{ // ours\r\n"Permissions": { "Ask": ["Bash(git push *)",], "allow": ["Bash"] } }';
    const { verdict } = await rulesOf({ ".claude/settings.json": text });
    expect(await verdict("bash", { command: "git push" })).toBe("ask");
  });

  test.each([
    [{ [USER]: { importFrom: ["pi"] } }, [], ["lead", "general", "scout", "pi"], []],
    [{ [PROJECT]: { importFrom: [] } }, ["Bash(own)", "Bash(local)"], ["lead", "general", "scout", "own"], []],
    [{}, ["Bash(own)", "Bash(local)", "Bash(shared)"], ["lead", "general", "scout", "own", "pi"], ["Rules"]],
  ])("importFrom in %j leaves %j", async (settings, rules, agents, instructions) => {
    const loaded = await machine({
      ...settings,
      "~/.claude/settings.json": deny("Bash(own)"),
      ".claude/settings.local.json": deny("Bash(local)"),
      ".claude/settings.json": deny("Bash(shared)"),
      "~/.claude/agents/own.md": "---\n---\n",
      ".pi/agents/pi.md": "---\n---\n",
      "CLAUDE.md": "Rules",
    }).load();
    expect(loaded.rules.flatMap(({ deny }) => deny)).toEqual(rules);
    expect([[...loaded.agents.keys()], loaded.contextFiles.map(({ text }) => text)]).toEqual([agents, instructions]);
  });

  test.each([
    ['{"permissions": {', "The file is not valid JSON"],
    [{ permissions: { deny: "Bash" } }, "must be lists of rules"],
    [deny("Bash(rm"), "is not a rule"],
    [Buffer.from('{"permissions":{"deny":["Read(é)"]}}', "latin1"), "not UTF-8"],
  ])("%j stops the run", async (content, reason) => {
    const said = await machine({ ".claude/settings.json": content }).refusal();
    expect(said).toMatch(new RegExp(`settings\\.json.*importFrom.*${reason}`));
  });
});

describe("a credential file", () => {
  const files = { "~/.ssh/id_ed25519": "", "~/.ssh/id_ed25519.pub": "", "~/.aws/credentials": "", ".ssh/a": "" };

  test.each([
    ...["cat ~/.ssh/id_ed25519", 'cat "$HOME/.aws/credentials"', "cd ~/.aws && head credentials", "grep -r key ~"],
    ...["cat ~/.ssh/*", 'for f in ~/.ssh/*; do cat "$f"; done', "find ~/.aws -type f | xargs cat", "cp -r ~/.ssh ."],
  ])("is asked about in %j", async (command) => {
    expect(await (await rulesOf(files)).verdict("bash", { command })).toBe("ask");
  });

  test.each([
    ...["cat ~/.ssh/*.pub", "ssh -i ~/.ssh/id_ed25519 host", "grep -r key .", "cat .ssh/a", 'cat "$file"'],
    ...['while read -r line; do :; done < "$list"', 'cd "$dir" && cat a', 'eval "$line"', "ls |"],
  ])("does not hold up %j", async (command) => {
    expect(await (await rulesOf(files)).verdict("bash", { command })).toBe("allow");
  });

  test("is left out of a search", async () => {
    const { maySearch } = await rulesOf(files);
    expect(Object.keys(files).map(maySearch)).toEqual([false, true, false, true]);
  });

  test.each([
    [USER, "allow"],
    [PROJECT, "ask"],
  ])("under an allow rule in %s gives %s", async (name, expected) => {
    const { verdict } = await rulesOf({ ...files, [name]: { permissions: { allow: ["read(~/.aws/**)"] } } });
    expect(await verdict("read", { path: "~/.aws/credentials" })).toBe(expected);
    expect(await verdict("read", { path: "~/.ssh/id_ed25519" })).toBe("ask");
  });
});
