import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { searchable } from "../../../protocol/rules/verdict.ts";
import { judge } from "../../../worker/rules/judge.ts";
import { instructionsOf } from "./instructions-of.ts";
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
    [".claude/settings.json", "Bash(command:rm *)", "bash", { command: "ls; rm a" }],
    [".claude/settings.json", "Bash(git push:*--force*)", "bash", { command: "git push origin --force" }],
    [".claude/settings.json", "Read(file_path:*.pem)", "read", { path: "a.pem" }],
    [".claude/settings.json", "WebFetch(b.test)", "fetch", { url: "https://b.test/a" }],
    [".claude/settings.json", "Web*", "fetch", { url: "https://b.test/a" }],
    [".claude/settings.json", "Agent(run_in_background:true)", "delegate", { task: "a", background: true }],
  ])("in %s, %s denies %s %j with no trust", async (name, rule, tool, args) => {
    const { verdict } = await rulesOf({ [name]: deny("WebFetch(domain:a.test)", "Stop Task", rule) });
    expect([await verdict(tool, args), await verdict("ls", {})]).toEqual(["deny", "allow"]);
  });

  test("an allow rule holds under either of a tool's names", async () => {
    const { load, project } = machine({
      [USER]: { mcpServers: { "my.db": { command: "db" } } },
      "~/.claude/settings.json": { permissions: { defaultMode: "dontAsk", allow: ["mcp__my_db__a_long_name"] } },
    });
    const { rules } = await load();
    const calls = ["a.long-name", "other"].map((name) => ({
      tool: "mcp__my_db__a_1f2e",
      aliases: [`mcp__my.db__${name}`],
      args: {},
    }));
    const verdicts = await Promise.all(calls.map((call) => judge(rules, call, { cwd: project, project })));
    expect(verdicts).toMatchObject([{ verdict: "allow" }, { verdict: "deny" }]);
  });

  test("a rule finds a server by the name that its tools have", async () => {
    const files = {
      [USER]: { mcpServers: { "My.db": { command: "db" } } },
      ".claude/settings.json": deny("mcp__my_db"),
    };
    expect(await (await rulesOf(files)).verdict("mcp__My_db__drop", {})).toBe("deny");
  });

  test("no allow lifts an ask, and a file may be as an editor saves it", async () => {
    const text = '\uFEFF{ // ours\r\n"Permissions": { "Ask": ["Bash(git push *)",], "allow": ["Bash"] } }';
    const { verdict } = await rulesOf({ ".claude/settings.json": text });
    expect(await verdict("bash", { command: "git push" })).toBe("ask");
  });

  test.each([
    [{ [USER]: { importFrom: ["pi"] } }, [], ["lead", "general", "scout", "pi"], []],
    [{ [PROJECT]: { importFrom: [] } }, ["Bash(own)", "Bash(local)"], ["lead", "general", "scout", "own"], []],
    [{}, ["Bash(own)", "Bash(shared)", "Bash(local)"], ["lead", "general", "scout", "own", "pi"], ["Rules"]],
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
    expect([[...loaded.agents.keys()], instructionsOf(loaded).map(({ text }) => text)]).toEqual([agents, instructions]);
  });

  test.each([
    ['{"permissions": {', "The file is not valid JSON"],
    [{ permissions: { deny: "Bash" } }, "deny must be a list of rules"],
    [Buffer.from('{"permissions":{"deny":["Read(é)"]}}', "latin1"), "not UTF-8"],
  ])("%j stops the run", async (content, reason) => {
    const said = await machine({ ".claude/settings.json": content }).refusal();
    expect(said).toMatch(new RegExp(`settings\\.json.*importFrom.*${reason}`));
  });
});

describe("what else Claude Code's settings restrict", () => {
  const [OWN, SHARED] = ["~/.claude/settings.json", ".claude/settings.json"];

  test.each([
    [{ permissions: { deny: ["Bash(rm"] } }, "is not a rule"],
    [{ permissions: { deny: ["Bsh(rm:*)"] } }, 'Did you mean "bash"?'],
    [{ permissions: { ask: ["Bash(timeout:600000)"] } }, "timeouts.tool"],
    [{ permissions: { deny: ["Write(content:*secret*)"] } }, "not content"],
    [{ permissions: { deny: ["Read($HOME/.ssh/**)"] } }, "~/"],
    [{ permissions: { deny: ["WebFetch(domain:https://a.test)"] } }, "domain:example.com"],
    [{ permissions: { defaultMode: "readonly" } }, "does not know the defaultMode"],
    [{ Sandbox: { Enabled: true } }, "--sandbox"],
  ])("%j cannot be applied, and says how to go on", async (content, remedy) => {
    const { load, path } = machine({ [SHARED]: content });
    const { unapplied } = await load();
    expect([unapplied.length, unapplied[0].startsWith(path(SHARED))]).toEqual([1, true]);
    expect(unapplied[0]).toContain(remedy);
  });

  test.each([
    [{}, { tools: ["read"] }, 0],
    [{}, { sandbox: true }, 1],
    [{ [USER]: { sandbox: false } }, {}, 1],
    [{ [PROJECT]: { sandbox: false }, [SHARED]: { sandbox: { enabled: false } } }, {}, 2],
  ])("with %j and %j, %i of two on bash stop the run", async (files, flags, count) => {
    const own = { sandbox: { enabled: true }, permissions: { deny: ["Bash(rm"] } };
    expect((await machine({ ...files, [OWN]: own }).load(flags)).unapplied).toHaveLength(count);
  });

  test("all that is not applied is named, with its reason", async () => {
    const deny = [
      "WebSearch",
      "LSP",
      "REPL",
      "Delete",
      "Bash(run_in_background:true)",
      "Agent(Plan)",
      "mcp__gone__x",
      "Agent(Explore)",
    ];
    const permissions = { deny, allow: ["Bash(make:*)"], defaultMode: "acceptEdits", additionalDirectories: ["../a"] };
    const findings = new Findings();
    const { unapplied } = await machine({ [SHARED]: { permissions, sandbox: { enabled: false } } }).load({}, findings);
    expect(unapplied).toEqual([]);
    expect(findings.dropped.map(({ what }) => /^(.*?): \w/.exec(what)?.[1])).toEqual([
      ...deny.slice(0, -1).map((rule) => `the deny rule ${rule}`),
      "defaultMode acceptEdits",
      "the allow rules Bash(make:*)",
      "the key permissions.additionalDirectories",
      "sandbox.enabled",
    ]);
  });

  test.each([
    ["plan", ["allow", "ask", "ask", "ask", "ask"]],
    ["dontAsk", ["allow", "allow", "allow", "deny", "deny"]],
  ])("defaultMode %s holds, whatever a project says", async (defaultMode, expected) => {
    const { verdict } = await rulesOf({
      [OWN]: { permissions: { defaultMode, allow: ["Bash(make:*)", "Edit(src/**)"] } },
      [SHARED]: { permissions: { defaultMode: "bypassPermissions", allow: ["Bash", "Edit"] } },
    });
    const bash = (command) => verdict("bash", { command });
    const verdicts = [
      bash("git log | head"),
      bash("make"),
      verdict("write", { path: "src/a" }),
      bash("ls > a"),
      bash("rm a"),
    ];
    expect(await Promise.all(verdicts)).toEqual(expected);
  });

  test.each([
    [{ permissions: { blockReadsOutsideWorkingDirectories: true, additionalDirectories: ["~/open"] } }],
    [{ sandbox: { enabled: true, filesystem: { denyRead: ["~/"], allowRead: ["~/open"] } } }],
  ])("%j fences reading", async (content) => {
    const { verdict } = await rulesOf({ [SHARED]: content });
    const verdicts = ["a", "~/open/a", "~/closed/a"].map((path) => verdict("read", { path }));
    expect(await Promise.all(verdicts)).toEqual(["allow", "allow", "deny"]);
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

  test("of an MCP login is never read, though the first login is yet to come", async () => {
    const mcpServers = { desk: { url: "http://127.0.0.1:1/mcp" } };
    const { verdict } = await rulesOf({ [USER]: { mcpServers, permissions: { allow: ["read"] } } });
    expect(await verdict("read", { path: "../store/logins/a.json" })).toBe("deny");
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
