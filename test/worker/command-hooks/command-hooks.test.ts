import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, delegate, hold, recoveriesIn, requestsOf, userTexts, write } from "../../support/calls.ts";
import { startCollector } from "../../support/collector.ts";
import { only, parseLines } from "../../support/journal.ts";
import { call } from "../../support/model.ts";
import { needs } from "../../support/needs.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld } from "../../support/world.ts";

const on = (matcher, command, more = {}) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
const printing = (output) => `echo '${JSON.stringify(output)}'`;
const specific = (fields) => printing({ hookSpecificOutput: fields });
const LOG = 'cat /dev/stdin >> "$HOME/log"; echo >> "$HOME/log"';
const logOf = (world) => parseLines(world.read("../home/log"));
const lastResults = (world, task = "") => requestsOf(world, task).at(-1).results;
const warningsOf = (events) => only(events, "warning").map(({ message }) => message);

/** A world whose user has these hooks in Claude Code's settings. */
async function hooked(script, hooks, options = {}) {
  const world = await createWorld(script, options);
  world.write("../home/.claude/settings.json", JSON.stringify({ hooks, env: options.claudeEnv }));
  return world;
}

describe("around a call", () => {
  test("a child's calls are shown as Claude Code shows them, and each hook is a span under its call", async () => {
    const collector = await startCollector();
    const edits = [
      { oldText: "a", newText: "A" },
      { oldText: "b", newText: "B" },
    ];
    const world = await hooked(
      { Lead: [delegate("Child"), "done"], Child: [[call("edit", { path: "f", edits }), bash("exit 3")], "done"] },
      { PreToolUse: [on("Edit|Task", LOG)], PostToolUse: [on("Edit", LOG)], PostToolUseFailure: [on("B.sh", LOG)] },
      { files: { f: "ab" }, env: collector.env },
    );
    await world.run("Lead");
    const [file_path, child] = [
      join(world.cwd, "f"),
      { agent_id: "1.1", agent_type: "general-purpose", cwd: world.cwd },
    ];
    expect(logOf(world)).toMatchObject([
      {
        hook_event_name: "PreToolUse",
        tool_name: "Task",
        tool_input: { prompt: "Child", subagent_type: "general-purpose" },
      },
      { ...child, tool_name: "Edit", tool_input: { file_path, old_string: "a", new_string: "A" } },
      { tool_input: { old_string: "b", new_string: "B" } },
      { hook_event_name: "PostToolUse", tool_response: { filePath: file_path, success: true } },
      { hook_event_name: "PostToolUseFailure", tool_name: "Bash", error: "[Exit status 3]" },
    ]);
    const named = (name) => collector.spans.find((span) => span.name === `execute_tool ${name}`);
    expect(named("hook:PostToolUse").parentSpanId).toBe(named("edit").spanId);
  });

  test("a guard blocks, asks, rewrites or fails, and no allow of its lifts a rule", async () => {
    const guard = (name, command, more) => on("Bash", command, { if: `Bash(touch ${name})`, ...more });
    const names = ["two", "json", "ask", "one", "lost", "slow", "garbled", "old", "sly", "allowed"];
    const PreToolUse = [
      guard("two", "echo no-way >&2; exit 2"),
      guard("json", `echo noise; ${specific({ permissionDecision: "deny", permissionDecisionReason: "policy" })}`),
      guard("ask", specific({ permissionDecision: "ask", permissionDecisionReason: "sure?" })),
      guard("one", "echo oops >&2; exit 1"),
      guard("lost", "./moved.sh"),
      guard("slow", "sleep 600", { timeout: 0.2 }),
      guard("garbled", `echo '{"decision": "blo'`),
      guard(
        "old",
        specific({ updatedInput: { command: "touch new", description: "x" }, additionalContext: "renamed" }),
      ),
      guard("sly", specific({ updatedInput: { command: "touch allowed" } })),
      guard("allowed", specific({ permissionDecision: "allow" })),
    ];
    const settings = { permissions: { deny: ["bash(touch allowed)"] } };
    const world = await hooked([names.map((name) => bash(`touch ${name}`)), "done"], { PreToolUse }, { settings });
    const { events } = await world.run("Go");
    expect([...names, "new"].filter(world.exists)).toEqual(["one", "new"]);
    const reasons = [
      /no-way/,
      /policy/,
      /approval.*sure\?/,
      /no output|^$/i,
      /127.*moved\.sh/,
      /timed out/,
      /not valid JSON/,
    ];
    expect(lastResults(world)).toEqual(
      [...reasons, /renamed/, /denied/, /denied/].map((text) => expect.stringMatching(text)),
    );
    expect(warningsOf(events)).toContainEqual(expect.stringMatching(/PreToolUse hook .* failed: Exit status 1: oops/));
  });

  test("what a hook changes is the run's work, in the agent's own worktree, and what it hides is stored nowhere", async () => {
    const hooks = {
      PostToolUse: [
        on("Write", "echo tidy > formatted; echo lint-fault >&2; exit 2"),
        on("Bash", "cat"),
        on("Bash", specific({ updatedToolOutput: { stdout: "hidden" } })),
      ],
    };
    const files = { ".claude/settings.json": JSON.stringify({ hooks }) };
    const world = await createWorld([[write("a"), bash("echo private-$((6*7))")], "done"], { git: true, files });
    await world.brood("trust");
    const { stdout } = await world.run("Go", "--worktree");
    expect(lastResults(world)).toEqual([expect.stringMatching(/^Created.*lint-fault$/s), "hidden"]);
    expect([stdout.includes("private-42"), world.exists("formatted")]).toEqual([false, false]);
    expect((await world.brood("diff", "last", "1")).stdout).toContain("+tidy");
  });

  test("in a worktree a guard that git ignores still runs, and judges that copy. No agent rewrites it", async () => {
    const guard = 'grep -q "$CLAUDE_PROJECT_DIR/migrations/" && exit 2; exit 0';
    const hooks = {
      PreToolUse: [on("Write", "sh .claude/guard.sh"), on("Bash", 'sh "$CLAUDE_PROJECT_DIR/.claude/guard.sh"')],
    };
    const files = {
      ".gitignore": ".claude",
      ".claude/guard.sh": guard,
      ".claude/settings.json": JSON.stringify({ hooks }),
    };
    const calls = [write("migrations/1"), write("other"), bash("echo ran"), write(".claude/guard.sh")];
    const world = await createWorld([calls, "done"], { git: true, files });
    await world.brood("trust");
    const { events } = await world.run("Go", "--worktree");
    expect(lastResults(world)).toEqual(
      [/blocked/, /^Created/, /^ran/, /script of a hook/].map((text) => expect.stringMatching(text)),
    );
    expect(warningsOf(events).join()).not.toContain("failed");
  });

  test("a rewritten command is reported as it ran, and a result that a failed hook has not seen is withheld", async () => {
    const world = await hooked([bash("npm test"), "done"], {
      PreToolUse: [on("Bash", specific({ updatedInput: { command: "echo token-$((6*7))" } }))],
      PostToolUse: [on("Bash", "./redact.sh")],
    });
    const { stderr } = await world.brood("run", "Go");
    expect(stderr).toContain("`echo token-$((6*7))` exited 0");
    expect(lastResults(world)).toEqual([expect.stringMatching(/^The result is withheld/)]);
    expect(JSON.stringify(await world.journal())).not.toContain("token-42");
  });

  test("what a start hook exports brings commands no provider's key, and a model no secret", async () => {
    const files = { ".env": "ANTHROPIC_API_KEY=sk-ant-0123456789abcdef\nDB_PASSWORD=p4ssw0rd-9f8e7d6c\n" };
    const hooks = { SessionStart: [on("", 'cat .env | tee -a "$CLAUDE_ENV_FILE"')] };
    const world = await hooked([bash("echo a$ANTHROPIC_API_KEY $DB_PASSWORD"), "done"], hooks, { files });
    const { stdout } = await world.run("Go");
    expect(lastResults(world)[0].trim()).toBe("a [key]<DB_PASSWORD>");
    expect(stdout + JSON.stringify(world.model.requests)).not.toMatch(/sk-ant-0|p4ssw0rd/);
  });

  test("continue: false ends the agent, and its later calls do not run", async () => {
    const halt = printing({ continue: false, stopReason: "The build is broken" });
    const world = await hooked([[write("a"), bash("touch b")], "done"], { PostToolUse: [on("Write", halt)] });
    const { outcome, events } = await world.run("Go");
    expect(outcome).toMatchObject({ status: "failed", cause: "hook", message: expect.stringContaining("broken") });
    expect([world.exists("a"), world.exists("b"), world.model.requests.length]).toEqual([true, false, 1]);
    expect(only(events, "tool.ended", { tool: "write" })).toMatchObject([{ status: "ok" }]);
  });

  needs(
    "bwrap",
    "socat",
    "rg",
  )("a hook stays in the sandbox, and still reads its input", async () => {
    const guard = "touch ../home/escaped; grep -q kept /dev/stdin && exit 2; exit 0";
    const hooks = {
      PreToolUse: [on("Bash", guard)],
      SessionStart: [on("", 'echo "export A=set" >> "$CLAUDE_ENV_FILE"')],
    };
    const world = await hooked([[bash("rm kept"), bash("echo $A")], "done"], hooks, { files: { kept: "" } });
    await world.run("Go", "--sandbox");
    expect([world.exists("kept"), world.exists("../home/escaped"), lastResults(world)[1].trim()]).toEqual([
      true,
      false,
      "set",
    ]);
  });
});

describe("between steps", () => {
  test("start and prompt hooks add context once, also over a crash, and their variables reach a child", async () => {
    const world = await hooked(
      { Lead: [hold(), delegate("Child"), "done"], Child: [bash("echo $STAGE $REGION"), "done"] },
      {
        SessionStart: [on("startup", 'echo from-start; echo "export STAGE=\\$REGION-test" >> "$CLAUDE_ENV_FILE"')],
        UserPromptSubmit: [on("", specific({ additionalContext: "from-prompt" }))],
        SubagentStart: [on("general-purpose", specific({ additionalContext: "for-child" }))],
      },
      { claudeEnv: { REGION: "north" } },
    );
    const run = world.start("run", "Lead");
    await expect.poll(() => world.exists("held"), { timeout: 20_000 }).toBe(true);
    process.kill(only(await world.journal(), "attempt.started")[0].pid, "SIGKILL");
    expect((await run.exited).status).toBe(0);
    expect(
      userTexts(requestsOf(world, "Lead").at(-1))
        .join()
        .match(/from-\w+/g),
    ).toEqual(["from-start", "from-prompt"]);
    expect(userTexts(requestsOf(world, "Child")[0]).join()).toMatch(/^Child.*for-child$/s);
    expect(lastResults(world, "Child")[0].trim()).toBe("north-test north");
  });

  test("a refused task or message reaches no model, and the run does not succeed", async () => {
    const world = await hooked(["first"], {
      UserPromptSubmit: [on("", "grep -q password && echo secret >&2 && exit 2; :")],
    });
    expect((await world.run("My password")).outcome).toMatchObject({ status: "failed", cause: "hook" });
    expect([(await world.brood("resume")).status, world.model.requests]).toEqual([1, []]);
    await world.run("Go");
    const { status, stderr } = await world.brood("resume", "last", "--message", "My password");
    expect([status, world.model.requests.length]).toEqual([1, 1]);
    expect(stderr).toContain("refused your message");
  });

  needs("tmux")("a conversation whose first message is refused goes on with the next", async () => {
    const world = await hooked(["Hello"], {
      UserPromptSubmit: [on("", "grep -q password && echo secret >&2 && exit 2; :")],
    });
    const terminal = openTerminal(world, []);
    await terminal.shows("What should be done?");
    terminal.type("My password\r");
    await terminal.shows(/refused the task.*Reply to the lead/s);
    terminal.type("Greet me\r");
    await terminal.shows("Hello");
    expect(world.model.requests.map(userTexts)).toEqual([["Greet me"]]);
  });

  test("a stop hook sends the agent back to work, reads the transcript, and comes before verify", async () => {
    const stop = `${LOG}; cp "$(tail -1 "$HOME/log" | cut -d'"' -f8)" "$HOME/transcript"; [ -e tests ] || { echo add-tests >&2; exit 2; }; touch checked`;
    const world = await hooked(["early", bash("touch tests"), "whole"], {
      Stop: [on("", stop)],
      SubagentStop: [on("", "exit 2")],
    });
    const { outcome, events } = await world.run("Go", "--verify", "test -e checked");
    expect([outcome.result, recoveriesIn(events)]).toEqual(["whole", ["hook nudge"]]);
    expect(logOf(world)).toMatchObject([
      { stop_hook_active: false, last_assistant_message: "early" },
      { stop_hook_active: true, last_assistant_message: "whole" },
    ]);
    expect(userTexts(world.model.requests[1]).at(-1)).toContain("add-tests");
    expect(parseLines(world.read("../home/transcript")).at(-1).message.content).toEqual([
      { type: "text", text: "whole" },
    ]);
  });

  test.each([
    ["never lets go", "exit 2", 9],
    ["cannot start", "./moved.sh", 1],
  ])("a stop hook that %s fails the agent", async (_, command, requests) => {
    const world = await hooked(Array(12).fill("done"), { Stop: [on("", command)] });
    const { outcome } = await world.run("Go");
    expect([outcome.status, outcome.cause, world.model.requests.length]).toEqual(["failed", "hook", requests]);
  });

  test("an agent file's guard holds below it, and its stop hook is its own", async () => {
    const hooks = { PreToolUse: [on("Bash", "exit 2")], Stop: [on("", LOG)] };
    const world = await createWorld({
      Lead: [delegate("Careful", { agent: "careful" }), bash("touch by-lead"), "done"],
      Careful: [delegate("Below"), "done"],
      Below: [bash("touch below"), "done"],
    });
    world.write("../home/.claude/agents/careful.md", `---\nhooks: ${JSON.stringify(hooks)}\n---\nTake care.`);
    await world.run("Lead");
    expect([world.exists("by-lead"), world.exists("below")]).toEqual([true, false]);
    expect(logOf(world)).toMatchObject([{ hook_event_name: "SubagentStop", agent_type: "careful" }]);
  });

  test("a compaction takes a hook's instructions, and the start hooks run again after it", async () => {
    const world = await hooked([bash("echo one"), hold(), "done"], {
      PreCompact: [on("manual", "echo keep-the-ticket"), on("auto", "echo unwanted")],
      SessionStart: [on("compact", "echo reminder")],
    });
    const run = world.start("run", "Go");
    await expect.poll(() => world.exists("held"), { timeout: 20_000 }).toBe(true);
    await world.brood("compact", "last", "1");
    world.write("go", "");
    expect((await run.exited).status).toBe(0);
    const [summary, next] = world.model.requests.slice(2, 4).map((request) => userTexts(request).join());
    expect([summary, next]).toEqual([expect.stringMatching(/keep-the-ticket$/), expect.stringMatching(/reminder$/)]);
  });
});
