import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agents, bash, delegate, requestsOf, userTexts, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { call, usage } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";
import { askParent, toldTo } from "./live.ts";

const echo = ({ results }) => results.join("|");

test("a question goes up level by level and its answer comes down, with one slot", async () => {
  const world = await createWorld({
    Lead: [delegate("Middle", { label: "paint it" }), [agents("send", "1.1", "teal"), agents("wait")], echo],
    Middle: [
      delegate("Leaf"),
      askParent("Which colour?"),
      ({ results }) => [agents("send", "1.1.1", `use ${results[0]}`), agents("wait")],
      echo,
    ],
    Leaf: [askParent("Colour?"), ({ results }) => `painted: ${results[0]}`],
  });
  const { outcome } = await world.run("Lead", "--concurrency", "1");
  expect(outcome.result).toContain("painted: use teal");
  expect(userTexts(requestsOf(world, "Lead")[1]).at(-1)).toMatch(
    /^Agent 1.1 \(general: paint it\) asks you:\nWhich colour\?/,
  );
  expect(toldTo(world, "Leaf").match(/^use teal/gm)).toHaveLength(1);
});

test.each([
  ["waits for it again", [delegate("Child"), agents("wait", "1.1"), "done"]],
  ["finishes", [delegate("Child"), "Teal, I suppose", "done"]],
])("a child whose parent %s decides by itself", async (_, Lead) => {
  const world = await createWorld({ Lead, Child: [askParent("Colour?"), echo] });
  const { outcome } = await world.run("Lead");
  expect([outcome.result, requestsOf(world, "Child")[1].results]).toEqual([
    "done",
    [expect.stringContaining("has not answered it")],
  ]);
});

test("a child's cwd moves no rule, hook or MCP server, and stays in the project", async () => {
  const world = await createWorld(
    {
      Lead: [
        ["web", "..", "link", "missing"].map((cwd) => delegate("Child", { cwd })),
        delegate("Isolated", { cwd: "web", isolation: "worktree" }),
        "done",
      ],
      Child: [[write("src/a.txt"), write("../src/b.txt"), bash("touch guarded"), bash("pwd")], "ok"],
      Isolated: [bash("pwd"), "ok"],
    },
    {
      git: true,
      files: { "web/AGENTS.md": "web-rule", "guard.sh": "grep -q guarded && exit 2; exit 0" },
      settings: {
        permissions: { ask: ["write"], allow: ["write(src/**)"] },
        hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "sh ./guard.sh" }] }] },
      },
    },
  );
  symlinkSync(world.home, join(world.cwd, "link"));
  await world.run("Lead");
  expect(requestsOf(world, "Lead")[1].results.slice(1)).toEqual(
    ["outside the project", "outside the project", "is no folder"].map((words) => expect.stringContaining(words)),
  );
  expect(["web/src/a.txt", "src/b.txt", "web/guarded"].map(world.exists)).toEqual([false, true, false]);
  const [first, second] = requestsOf(world, "Child");
  expect([first.system.includes("web-rule"), second.results[3]]).toEqual([true, `${world.cwd}/web\n`]);
  expect(requestsOf(world, "Isolated")[1].results[0]).toMatch(/worktrees\/.*\/web\n$/);
});

test("a child's model is one that the person has set up, and has a price under a cost limit", async () => {
  const models = ["scripted/small", "openai/gpt-6.2-sol", "sonnet", "free/model", "inherit"];
  const world = await createWorld(
    { Lead: [models.map((model) => delegate("Child", { model })), "done"], Child: ({ model }) => `by ${model}` },
    { env: { OPENAI_API_KEY: "sk-made-up-0123456789", OPENAI_BASE_URL: "http://127.0.0.1:1/v1" } },
  );
  world.configure({ providers: { free: { ...world.model.provider("openai-chat"), price: undefined } } });
  await world.run("Lead", "--max-cost", "5");
  expect(requestsOf(world, "Lead")[1].results).toEqual(
    ["by small", "has not set up the provider openai", 'no model "sonnet"', "needs a price", "by model"].map((words) =>
      expect.stringContaining(words),
    ),
  );
});

test("maxTokens binds a child and all below it, and the run goes on", async () => {
  const spend = ({ turn }) => [bash(`echo ${turn}`), usage({ input: 390, output: 10 })];
  const world = await createWorld({
    Lead: [delegate("Child", { maxTokens: 1000 }), "done"],
    Child: [[delegate("Leaf", { maxTokens: 100_000 }), usage({ input: 90, output: 10 })], "unreached"],
    Leaf: spend,
  });
  const { events, outcome } = await world.run("Lead");
  expect(only(events, "agent.ended").map(({ agent, status, cause }) => [agent, status, cause])).toEqual([
    ["1.1.1", "aborted", "budget"],
    ["1.1", "failed", "budget"],
    ["1", "succeeded", undefined],
  ]);
  expect([requestsOf(world, "Leaf").length, outcome.failedChildren]).toEqual([3, 1]);
  expect(toldTo(world, "Child")).toContain("1000 tokens left");
});

test("a to-do list outlives a compaction, and its parent sees how far it is", async () => {
  const items = [
    { text: "first-step", status: "done" },
    { text: "second-step", status: "active" },
  ];
  const world = await createWorld(({ tools, messages }) => {
    if (tools.length === 0) return "A summary";
    if (messages[0].text === "Lead")
      return [delegate("Child"), agents("list"), "done"][messages.filter(({ role }) => role === "assistant").length];
    if (messages.some(({ text }) => text.startsWith("Your to-do list"))) return "ok";
    return messages.length === 1 ? call("todo", { items }) : [bash("true"), usage({ input: 190_000, output: 1 })];
  });
  await world.run("Lead");
  expect(toldTo(world, "Child")).toContain("Your to-do list:\n- [done] first-step\n- [active] second-step");
  expect(toldTo(world, "Lead")).toContain("succeeded, 1 of 2 done");
});

test("an extension's todo replaces Brood's, but not in a run that only reads", async () => {
  const extension = `export default (brood) => brood.registerTool({ name: "todo", description: "Its own", parameters: { type: "object" },
    execute: () => ({ content: [{ type: "text", text: "from the extension" }] }) });`;
  const world = await createWorld([call("todo", { items: [] }), echo], { files: { "todo.ts": extension } });
  world.configure({ extensions: [join(world.cwd, "todo.ts")] });
  const runs = [await world.run("Plan"), await world.run("Plan", "--read-only")];
  expect(runs.map(({ outcome }) => outcome.result)).toEqual(["from the extension", "0 of 0 done."]);
});

test("a child in another folder must still pass the run folder's check", async () => {
  const world = await createWorld(
    { Lead: [delegate("Child", { agent: "checked", cwd: "src" }), "done"], Child: Array(5).fill("ok") },
    { files: { "check.sh": "exit 1", "src/check.sh": "exit 0" } },
  );
  world.write(`${world.home}/.config/brood/agents/checked.md`, "---\ndescription: d\nverify: sh check.sh\n---\nWork");
  const { events } = await world.run("Lead");
  expect(only(events, "agent.ended", { agent: "1.1" })).toMatchObject([{ status: "failed", cause: "verify" }]);
});

test("an agent is told of the tightest budget above it", async () => {
  const world = await createWorld({
    Lead: [delegate("Child", { maxTokens: 50_000 }), "done"],
    Child: [delegate("Grand", { maxTokens: 1e6 }), "ok"],
    Grand: ["fine"],
  });
  await world.run("Lead");
  expect(toldTo(world, "Grand")).toMatch(/Agent 1.1 and all below it, you too, have 4\d{4} tokens left/);
});
