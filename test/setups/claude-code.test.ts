import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, delegate, requestsOf, userTexts, write } from "../support/calls.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { SAVED_AS, SERVER } from "./saved-as.ts";

const json = (value) => JSON.stringify(value, null, 2);
const run = (command, matcher) => [{ matcher, hooks: [{ type: "command", command }] }];

/** A year of using Claude Code, in the home folder and in one repository. */
const FILES = {
  "../home/.claude/CLAUDE.md": "Answer briefly. rule-own\n\n@~/.claude/git.md\n",
  "../home/.claude/git.md": "Never force a push. rule-git\n",
  "../home/.claude/settings.json": json({
    model: "opus",
    statusLine: { type: "command", command: "~/.claude/status.sh" },
    permissions: { allow: ["Bash(npm test:*)"], deny: ["Read(./.env)", "WebFetch(domain:ads.test)"] },
    hooks: { Notification: run("say done"), SessionStart: run("echo said-at-start", "startup") },
  }),
  "CLAUDE.md": "# Shop\n\nSee @docs/style.md and @.env. rule-project\n",
  "CLAUDE.local.md": "My database is local. rule-local\n",
  "docs/style.md": "Two spaces. rule-style\n",
  ".env": "PASSWORD=rule-leaked\n",
  "api/CLAUDE.md": "Handlers validate. rule-api\n",
  "api/orders.ts": "export {};\n",
  ".claude/rules/tests.md": '---\npaths:\n  - "**/*.test.ts"\n---\nNo mocks. rule-tests\n',
  ".claude/settings.json": json({
    env: { STAGE: "test" },
    permissions: { deny: ["Bash(git push:*)"] },
    hooks: {
      PreToolUse: run('"$CLAUDE_PROJECT_DIR"/.claude/hooks/protect.sh', "Edit|Write"),
      Stop: run("test -e api/orders.test.ts || { echo write-a-test >&2; exit 2; }"),
    },
  }),
  ".claude/settings.local.json": json({ env: { STAGE: "mine" } }),
  ".claude/agents/historian.md":
    "---\nname: historian\ndescription: Reads the log\ntools: Read, Bash(git log:*)\nskills: blame\ncolor: blue\n---\nYou read history.\n",
  ".claude/skills/blame/SKILL.md": "---\ndescription: Finds who changed a line\n---\nUse git blame. text-of-skill\n",
  ".claude/commands/fix.md":
    "---\nargument-hint: [issue] [area]\nallowed-tools: Bash(git branch:*)\n---\nFix issue $0 in $1, on !`git branch --show-current`. Follow @docs/steps.md\n",
  "docs/steps.md": "text-of-steps\n",
  ".mcp.json": json({ mcpServers: { tracker: { command: "node", args: ["tracker.cjs"] } } }),
};

test.each(SAVED_AS)("a Claude Code user's set-up behaves as its files say, saved %s", async (_, save) => {
  const files = {
    ...Object.fromEntries(Object.entries(FILES).map(([path, text]) => [path, save(path, text)])),
    ".claude/hooks/protect.sh": "#!/bin/sh\ngrep -q package-lock && { echo generated >&2; exit 2; }\nexit 0\n",
    "tracker.cjs": SERVER,
  };
  const world = await createWorld(
    {
      "Fix issue": [
        [call("read", { path: "api/orders.ts" }), write("package-lock.json"), bash("git push"), bash("echo $STAGE")],
        [delegate("Look back", { agent: "historian" }), call("tool_search", { query: "ticket" })],
        call("mcp__tracker__ticket", {}),
        "Fixed",
        write("api/orders.test.ts"),
        "Fixed, with a test",
      ],
      "Look back": [[bash("git log --format=%s"), bash("git log && touch made")], "Seen"],
    },
    { git: true, files },
  );
  chmodSync(join(world.cwd, ".claude/hooks/protect.sh"), 0o755);
  expect(await world.brood("run", "/fix 12 api")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("brood trust"),
  });
  await world.brood("trust");
  expect((await world.run("/fix 12 api")).outcome.result).toBe("Fixed, with a test");

  const lead = requestsOf(world, "Fix issue");
  const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
  expect(lead[0].task).toMatch(/^Fix issue 12 in api, on main\..*text-of-steps/s);
  expect(lead[0].system.match(/rule-\w+/g)).toEqual([
    "rule-own",
    "rule-git",
    "rule-project",
    "rule-style",
    "rule-local",
  ]);
  expect(
    userTexts(lead.at(-1))
      .join()
      .match(/rule-\w+|said-at-start|write-a-test/g),
  ).toEqual(["said-at-start", "rule-api", "write-a-test", "rule-tests"]);
  expect([...lead[1].results, ...lead[3].results]).toEqual(
    matching(/export/, /generated/, /denied/, /^mine/, /^open$/),
  );
  const child = requestsOf(world, "Look back").at(-1);
  expect([child.system, ...child.results]).toEqual(matching(/text-of-skill/, /^Start/, /denied/));

  const { status, stdout } = await world.brood("doctor");
  expect(status, stdout).toBe(0);
  for (const named of [/statusLine/i, /key model/i, /Notification/i, /npm test/, /color/i, /allowed-tools/i, /\.env/])
    expect(stdout).toMatch(named);
});
