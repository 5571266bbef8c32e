import { expect } from "vitest";
import { bash, requestsOf } from "../support/calls.ts";
import { needs } from "../support/needs.ts";
import { createMachine } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED, SHOP } from "./shop.ts";

const SET_UP = {
  "CLAUDE.md": "Money is counted in cents.\n",
  ".claude/agents/reviewer.md": "---\ndescription: Reviews\ntools: Read, Grep\ncolor: blue\n---\nYou review code.\n",
  ".claude/settings.json": JSON.stringify({
    permissions: { deny: ["Bash(git push:*)"] },
    hooks: { PostToolUse: [{ matcher: "Edit|Write", hooks: [{ type: "command", command: "npm run format" }] }] },
  }),
  ".pi/prompts/fix.md": "Fix the fault in $1\n",
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node --test", format: "touch formatted" } }),
};

needs("tmux")("a set-up of Claude Code's and Pi's is listed, trusted and used", async () => {
  const machine = await createMachine(
    {
      "Fix the fault in src/money.js": [
        FIX,
        ["npm test", "git push", "touch unasked"].map((line) => bash(line)),
        "Done.",
      ],
      "Look at": ["It is fine."],
      Hello: ["Hello to you."],
    },
    { files: { ...SHOP, ...SET_UP } },
  );
  await follow(stepsOf("docs/recipes/from-claude-code-or-pi.md"), machine, async ({ run, save, open }) => {
    await run("brood doctor");
    await run("brood trust");
    save("~/.config/brood/config.yaml");

    await run('brood run "/fix');
    const { system, results } = machine.model.requests.at(-1);
    expect(system).toContain("Money is counted in cents.");
    expect(results).toEqual([/pass 3/, /denied/, /approval/].map((pattern) => expect.stringMatching(pattern)));
    expect([machine.read("src/money.js"), machine.exists("formatted"), machine.exists("unasked")]).toEqual([
      FIXED,
      true,
      false,
    ]);

    await run("brood run --agent");
    expect(requestsOf(machine, "Look at")).toMatchObject([
      { system: expect.stringContaining("You review code."), tools: ["read", "grep"] },
    ]);

    const terminal = open("brood");
    await terminal.shows("/help");
    terminal.type("Hello");
    await terminal.shows("Hello");
    terminal.press("Enter");
    await terminal.shows("Hello to you.");
  });
  expect(machine.git("diff", "--name-only")).toBe("src/money.js\n");
});
