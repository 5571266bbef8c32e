import { describe, expect, test } from "vitest";
import { commandHooksOf } from "../../../orchestrator/engine/agent/hooks.ts";
import { checkRuntime } from "../../../orchestrator/engine/runtimes/abilities.ts";
import { definitionOf } from "../../../orchestrator/settings/agents/definition.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { loadSettings } from "../../../orchestrator/settings/load.ts";
import { trustProject } from "../../../orchestrator/settings/trust-project.ts";
import { machine, PROJECT, USER } from "./machine.ts";

const OWN = "~/.claude/settings.json";
const guard = (command, more = {}) => ({
  PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command, ...more }] }],
});
const commandsOf = ({ hooks }) => hooks.map(({ command }) => command);

describe("hooks", () => {
  test("add up over all the files, and a project's wait for trust", async () => {
    const { load, trust } = machine({
      [OWN]: { hooks: guard("own") },
      [USER]: { hooks: guard("brood") },
      ".claude/settings.json": { hooks: guard("shared"), disableAllHooks: false },
      ".claude/settings.local.json": { hooks: guard("local") },
      [PROJECT]: { hooks: guard("project") },
    });
    const untrusted = await load();
    expect([commandsOf(untrusted), untrusted.warnings]).toEqual([
      ["own", "brood"],
      [expect.stringContaining("brood trust")],
    ]);
    await trust();
    expect(commandsOf(await load())).toEqual(["own", "shared", "local", "brood", "project"]);
  });

  test("a project cannot turn off the user's own", async () => {
    const { load, trust } = machine({
      [OWN]: { hooks: guard("own") },
      ".claude/settings.json": { hooks: guard("shared"), disableAllHooks: true },
    });
    await trust();
    expect(commandsOf(await load())).toEqual(["own"]);
  });

  test("are the same with CRLF, a byte-order mark and other letter cases", async () => {
    const odd =
      '\uFEFF{\r\n"Hooks": {"pretooluse": [{"MATCHER": "Bash",\r\n"Hooks": [{"Type": "Command", "Command": "a", "TimeOut": 5}]}]}}';
    const [one, other] = await Promise.all(
      [odd, { hooks: guard("a", { timeout: 5 }) }].map(
        async (content) => (await machine({ [OWN]: content }).load()).hooks,
      ),
    );
    expect(one).toEqual([{ ...other[0], timeoutMs: 5000, source: one[0].source }]);
  });

  test("the words of args stay words", async () => {
    const loaded = await machine({
      [OWN]: { hooks: guard("node", { args: [`\${CLAUDE_PROJECT_DIR}/a b`, "$(x)", ""] }) },
    }).load();
    expect(commandsOf(loaded)).toEqual([`node ''"\${CLAUDE_PROJECT_DIR}"'/a b' '$(x)' ''`]);
  });

  test.each([
    [{ PreTooluse_: "x" }, "must be a list of hooks"],
    [{ PreToolCall: [] }, 'Did you mean "PreToolUse"'],
    [guard(""), "needs a command"],
    [guard("a", { timeout: "soon" }), "timeout must be"],
    [{ PreToolUse: [{ matcher: "Bash(", hooks: [] }] }, "is no list of names"],
    [guard("a", { type: "http" }), "skipHooks: [PreToolUse]"],
    [{ Stop: [{ hooks: [{ type: "prompt", prompt: "Done?" }] }] }, "skipHooks: [Stop]"],
  ])("%j stops the run", async (hooks, reason) => {
    expect(await machine({ [OWN]: { hooks } }).refusal()).toContain(reason);
  });

  test("what does not apply is named with its reason", async () => {
    const hooks = {
      Notification: [{ hooks: [{ command: "beep" }] }],
      PreToolUse: [{ matcher: "NotebookEdit", hooks: [{ type: "prompt" }] }],
      Stop: [{ hooks: [{ type: "agent" }] }],
    };
    const findings = new Findings();
    await machine({ [OWN]: { hooks, statusLine: {} }, [USER]: { skipHooks: ["Stop"] } }).load({}, findings);
    expect(findings.dropped.map(({ what }) => what).sort()).toEqual([
      "the Notification hooks: Brood has no such event",
      "the PreToolUse hook on NotebookEdit: the run has no such tool",
      "the Stop hook: its type is agent, and Brood runs only commands",
      "the key statusLine: it is for Claude Code's screen",
    ]);
  });

  test("one command in two folders' settings is two guards, and in the user's and the project's it is one", async () => {
    const file = { hooks: guard("./guard.sh") };
    const { env, path } = machine({ [OWN]: file, ".claude/settings.json": file, "web/.claude/settings.json": file });
    await trustProject(path("web"), env, new Findings());
    const settings = await loadSettings({ cwd: path("web"), flags: {}, env });
    expect(commandHooksOf(settings, { name: "lead" }).map(({ folder }) => folder)).toEqual([path("."), path("web")]);
  });

  test("a guard that was written for Brood refuses another runtime", async () => {
    const settings = {
      runtimes: { pi: { protocol: "pi", command: ["pi"] } },
      agents: { other: { prompt: "", runtime: "pi" } },
    };
    const check = async (files) => {
      const loaded = await machine(files).load();
      checkRuntime(loaded, loaded.agents.get("other"));
    };
    await check({ [USER]: settings, [OWN]: { hooks: guard("a") } });
    await expect(check({ [USER]: { ...settings, hooks: guard("a") } })).rejects.toThrow(
      "cannot enforce the PreToolUse hook",
    );
  });
});

test("Claude Code's env reaches commands alone, and brings them no provider's key", async () => {
  const token = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB";
  const { load, trust } = machine({
    [OWN]: {
      env: { A: "own", B: 1, ANTHROPIC_API_KEY: "sk-ant-0123456789abcdef", ANTHROPIC_BASE_URL: "http://127.0.0.1:1" },
    },
    ".claude/settings.json": { ENV: { A: "project", GITHUB_TOKEN: token } },
  });
  expect((await load()).commandEnv.A).toBe("own");
  await trust();
  const { commandEnv, toolEnv, hasOwnEnv, secrets, warnings } = await load();
  expect([commandEnv.A, commandEnv.B, commandEnv.ANTHROPIC_API_KEY, toolEnv.A, hasOwnEnv]).toEqual([
    "project",
    "1",
    undefined,
    undefined,
    false,
  ]);
  expect(Object.values(secrets)).toEqual(expect.arrayContaining([token, "sk-ant-0123456789abcdef"]));
  expect(warnings).toEqual([expect.stringContaining("ANTHROPIC_BASE_URL")]);
});

test("an agent whose hooks cannot be had says why under each of its names", async () => {
  const settings = await machine({ [USER]: { agents: { scout: { hooks: guard("") } } } }).load();
  for (const name of ["scout", "Explore"])
    expect(() => definitionOf(settings, name)).toThrow(/The agent scout cannot be used.*A hook needs a command/);
});
