import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { rosterOf } from "../../protocol/delegation.ts";
import { bash } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { piWorld } from "./runtimes/pi-world.ts";

const read = (path) => call("read", { path });
const marksIn = (value) => JSON.stringify(value).match(/mark-\w+/g) ?? [];
const warningsIn = (events) => only(events, "warning").map(({ message }) => message);
const withWindow = (world, contextWindow) =>
  world.configure({ providers: { scripted: { ...world.model.provider("openai-chat"), contextWindow } } });

describe("instructions", () => {
  test("of a subfolder or a path rule come once, as a message, also across a crash and a fork", async () => {
    const world = await createWorld(
      [
        [read("web/a.css"), read("docs/AGENTS.md")],
        [read("web/deep/b.ts"), bash("cd api; touch ../$(echo ops)'/'made; kill -9 $PPID")],
        [read("web/deep/b.ts"), read("copy/a"), call("ls", { path: "bad" })],
        "done",
        "again",
      ],
      {
        files: {
          "AGENTS.md": "mark-top",
          ".claude/rules/ts.md": "---\npaths: '**/*.ts'\n---\nmark-ts",
          ".claude/rules/go.md": "---\npaths: '**/*.go'\n---\nmark-go",
          "web/AGENTS.md": "mark-web @../AGENTS.md",
          "web/a.css": "",
          "web/deep/b.ts": "",
          "docs/AGENTS.md": "mark-docs",
          "api/CLAUDE.md": "mark-api",
          "ops/CLAUDE.md": "mark-ops",
          "copy/AGENTS.md": "mark-api",
          "copy/a": "",
          "bad/AGENTS.md": Buffer.from([255, 254, 65, 0]),
        },
      },
    );
    const { events } = await world.run("Work");
    const { requests } = world.model;
    const all = ["mark-api", "mark-docs", "mark-ops", "mark-ts", "mark-web"];
    expect(only(events, "attempt.started")).toHaveLength(2);
    expect(marksIn([...new Set(requests.map(({ system }) => system))])).toEqual(["mark-top"]);
    expect(marksIn(requests[1].messages)).toEqual(["mark-docs", "mark-web"]);
    expect(marksIn(requests.at(-1).messages).sort()).toEqual(all);
    expect(requests.at(-1).messages.at(-1).text).toMatch(/were left out.*: bad\/AGENTS\.md$/);
    expect(warningsIn(events)).toEqual([expect.stringMatching(/bad\/AGENTS\.md: This is not UTF-8/)]);

    await world.brood("fork", "last", "--at", String(events.at(-1).seq), "--message", "More");
    expect([requests.length, marksIn(requests.at(-1).messages).sort()]).toEqual([5, all]);
  });

  test("that a compaction has taken away come again, and those that do not fit are named", async () => {
    let step = 0;
    const world = await createWorld(
      ({ tools }) => {
        if (tools.length === 0) return "the-summary";
        if (++step === 1) return [read("web/a"), read("big/a")];
        return step > 9 ? "done" : bash(`echo ${step}; head -c 4000 /dev/zero | tr '\\0' x`);
      },
      { files: { "web/AGENTS.md": "mark-web", "web/a": "", "big/AGENTS.md": "mark-big ".repeat(2000) } },
    );
    withWindow(world, 8000);
    const { events } = await world.run("Work");
    const replies = world.model.requests.filter(({ tools }) => tools.length > 0).slice(1);
    expect(only(events, "message.delivered", { topic: "instructions" }).length).toBeGreaterThan(1);
    expect(replies[0].messages.at(-1).text).toMatch(/too large.*: big\/AGENTS\.md$/);
    expect(replies.map(({ messages }) => marksIn(messages))).toEqual(replies.map(() => ["mark-web"]));
  });

  test("bring in nothing that the agent's rules or its parent's guard, and keep a worktree's agent there", async () => {
    const world = await createWorld(
      {
        Lead: [call("delegate", { task: "Child", isolation: "worktree" }), "done"],
        Child: [[read("vault/a"), read("web/a")], "done"],
      },
      {
        git: true,
        settings: { agents: { lead: { permissions: { deny: ["read(vault/**)"] } } } },
        files: {
          ".gitignore": "CLAUDE.local.md",
          "CLAUDE.local.md": "mark-local @vault/imported.md",
          ".claude/skills/ship/SKILL.md": "---\ndescription: Ships\n---\n",
          "vault/imported.md": "mark-imported",
          "vault/linked.md": "mark-linked",
          "vault/AGENTS.md": "mark-vault",
          "web/AGENTS.md": "mark-web",
        },
      },
    );
    symlinkSync("vault/linked.md", join(world.cwd, "AGENTS.md"));
    const { events } = await world.run("Lead");
    const { system, messages } = world.model.requests.findLast(({ task }) => task === "Child");
    expect(marksIn([system, messages])).toEqual(["mark-local", "mark-web"]);
    expect(JSON.stringify([system, messages])).not.toContain(`${world.cwd}/`);
    expect(warningsIn(events).filter((message) => message.endsWith("A rule guards it."))).toHaveLength(3);
  });

  test("are those of a batch task's own folder, and one that cannot be read stops the batch", async () => {
    const tasks = (cwd) => JSON.stringify({ task: "Work", cwd });
    const world = await createWorld(["done"], {
      files: {
        "AGENTS.md": "mark-top",
        "web/AGENTS.md": "mark-web",
        "bad/CLAUDE.md": Buffer.from([255, 254, 65, 0]),
        "web.jsonl": tasks("web"),
        "bad.jsonl": tasks("bad"),
      },
    });
    await world.brood("batch", "web.jsonl");
    expect(world.model.requests[0].system).toContain(
      "Instructions from ../AGENTS.md:\n\nmark-top\n\nInstructions from AGENTS.md:\n\nmark-web",
    );
    const { status, stderr } = await world.brood("batch", "bad.jsonl");
    expect([status, stderr]).toEqual([2, expect.stringContaining("bad/CLAUDE.md")]);
  });

  test("reach Pi once, whether or not it reads them itself", async () => {
    const files = {
      "../home/.pi/agent/AGENTS.md": "mark-own",
      "../home/.pi/agent/APPEND_SYSTEM.md": "mark-appended",
      "AGENTS.md": "mark-agents @style.md",
      "style.md": "mark-import",
      "CLAUDE.md": "mark-claude",
      "web/AGENTS.md": "mark-web",
      "web/a": "",
    };
    const world = await piWorld([read("web/a"), "done"], { files });
    await world.run("Work", "--agent", "external");
    const { system, messages } = world.model.requests.at(-1);
    expect(marksIn([system, messages]).sort()).toEqual(marksIn(files).sort());
  });

  test("reach an ACP agent in its prompt, with the path rules", async () => {
    const command = [process.execPath, join(import.meta.dirname, "runtimes/acp-agent.ts")];
    const world = await createWorld([], {
      settings: { runtimes: { acp: { protocol: "acp", command } }, agents: { other: { runtime: "acp" } } },
      files: {
        "script.json": JSON.stringify({ prompts: [["done"]] }),
        "CLAUDE.md": "mark-claude",
        ".claude/rules/ts.md": "---\npaths: src/*.ts\n---\nmark-ts",
      },
    });
    await world.run("Work", "--agent", "other");
    expect(world.read("heard.jsonl")).toMatch(/mark-claude.*for files that match src\/\*\.ts:\\n\\nmark-ts/);
  });
});

describe("the lists of agents and skills", () => {
  const front = (topic) => `---\ndescription: ${`Helps with ${topic}. `.repeat(12)}\n---\nmark-${topic}`;

  test("take a share of the window, the project's first, and a search finds the rest", async () => {
    const files = {
      ".claude/agents/ours.md": front("ours"),
      ".claude/skills/ours/SKILL.md": front("ours"),
      ".brood/agents/mute.md": "---\ntools: ls\nskills: skill-7\n---\n",
    };
    for (let index = 0; index < 150; index++) {
      files[`../home/.claude/agents/agent-${index}.md`] = front(`topic${index}`);
      files[`../home/.claude/skills/skill-${index}/SKILL.md`] = front(`topic${index}`);
    }
    const search = call("tool_search", { query: "topic99" });
    const script = { Lead: [[search, call("delegate", { task: "Child", agent: "mute" })], "done"], Child: ["done"] };
    const world = await createWorld(script, { files });
    withWindow(world, 8000);
    const { events } = await world.run("Lead");
    const [first, child, last] = world.model.requests;
    const sent = JSON.stringify(first.body);
    expect(sent.length).toBeLessThan(4 * 8000 * 0.4);
    expect(sent).toMatch(/- general: .*- scout: .*- ours: .*\d+ more are not listed/);
    expect(first.system).toMatch(/- ours: .*\d+ more are not listed\. Find them with tool_search/s);
    expect(last.results[0]).toMatch(/^The agent agent-99 .*\nThe skill skill-99 \(read \S+SKILL\.md\)/);
    expect([marksIn(child.system), child.system.includes("Skills.")]).toEqual([["mark-topic7"], false]);
    expect(warningsIn(events)).toEqual([expect.stringMatching(/154 agents/), expect.stringMatching(/152 skills/)]);
  });

  test("have a limit in `brood mcp` too", () => {
    const agents = Array.from({ length: 5000 }, (_, index) => ({ name: `a${index}`, description: "x".repeat(900) }));
    expect(rosterOf(agents).length).toBeLessThan(30_000);
    expect(rosterOf(agents)).toMatch(/\n49\d\d more: a\d+, /);
  });
});
