import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { bash, delegate, requestsOf, userTexts } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { call, fault, reasoning, usage } from "../../support/model.ts";
import { prefixesOf, promptCache } from "../../support/prompt-cache.ts";
import { asker, toolCall, turn, user } from "../../worker/models/asking.ts";
import { cachedWorld } from "./cached-world.ts";

const FIRST_BYTE_MS = 200;
const files = {
  "AGENTS.md": "Keep each function short.\n".repeat(200),
  ".claude/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up\n---\nTidy up.\n",
};

/** The script behind a cache, which gives each request its `counts`. */
function behindCache(script) {
  const receive = promptCache(300_000);
  const serve = (replies) => async (request) => {
    const { begin, ...counts } = receive(request.body);
    request.counts = counts;
    await sleep(FIRST_BYTE_MS);
    begin();
    return [replies[request.turn], usage({ ...counts, output: 1 })].flat();
  };
  return Object.fromEntries(Object.entries(script).map(([key, replies]) => [key, serve(replies)]));
}

const siblings = (task, more = {}) => [1, 2, 3].map((number) => delegate(`${task} ${number}`, more));
const lastOf = (world) => world.model.requests.at(-1);

test("of siblings in worktrees one writes the tools and the system prompt, and the others read them", async () => {
  const script = { Lead: [siblings("Child", { isolation: "worktree" }), "done"], Child: ["ok"] };
  const world = await cachedWorld(behindCache(script), "5m", { files, git: true });
  await world.run("Lead");
  const [first, ...others] = requestsOf(world, "Child");
  const [tools, shared] = prefixesOf(first.body).filter(({ mark }) => mark);
  expect(first.body.system[0].text).toContain("Tidies up (.claude/skills/tidy/SKILL.md)");
  expect(first.body.system[1].text).toMatch(/^\s+Working folder: \S+$/);
  expect([first, ...others].map(({ counts }) => counts.cachedInput)).toEqual([tools.end, shared.end, shared.end]);
});

test.each([
  ["no cacheTtl", { cacheTtl: null }],
  ["no price for its cache", { price: { input: 2, output: 10 } }],
])("siblings do not wait for each other at a server with %s", async (_, scripted) => {
  const all = Promise.withResolvers();
  const Child = () => {
    if (requestsOf(world, "Child").length === 3) all.resolve("ok");
    return all.promise;
  };
  const world = await cachedWorld({ Lead: [siblings("Child"), "done"], Child }, "5m", { providers: { scripted } });
  const { events } = await world.run("Lead");
  const starts = only(events, "model.started").filter(({ agent }) => agent !== "1");
  expect(Date.parse(starts[2].time) - Date.parse(starts[0].time)).toBeLessThan(9000);
});

test("siblings wait for a first request that is not answered only so long", async () => {
  const Child = () => (requestsOf(world, "Child").length === 1 ? fault("silent") : "ok");
  const world = await cachedWorld({ Lead: [siblings("Child"), "done"], Child }, "2s");
  const run = world.start("run", "--json", "Lead");
  await run.event("agent.ended", { status: "succeeded" }, 2);
  const [, first, second] = only(run.events(), "model.started").map(({ time }) => Date.parse(time));
  expect(second - first).toBeGreaterThan(900);
});

test("forks read their origin's conversation, reasoning included, and are told their own role and folder", async () => {
  const forks = [
    delegate("Fork here", { context: "fork" }),
    delegate("Fork apart", { context: "fork", isolation: "worktree" }),
  ];
  const script = {
    Lead: [[reasoning("look first"), bash("seq 3000")], [reasoning("split it"), ...forks], "done"],
    Fork: ["ok"],
  };
  const world = await cachedWorld(behindCache(script), "5m", { files, git: true });
  const { events } = await world.run("Lead");
  const origin = requestsOf(world, "Lead")[1];
  const { worktree } = only(events, "agent.created", { agent: "1.2" })[0];
  for (const [task, cwd] of [
    ["Fork here", world.cwd],
    ["Fork apart", worktree.cwd],
  ]) {
    const [fork] = requestsOf(world, task);
    expect(fork.counts.cachedInput).toBeGreaterThanOrEqual(origin.counts.input);
    const note = userTexts(fork).at(-1);
    expect(note).toMatch(/^You are a fork.*You do one task for another agent/s);
    expect([note.endsWith(`Working folder: ${cwd}`), note.includes("Keep each function")]).toEqual([true, false]);
  }
});

test("a fork hears of its role again after a compaction, and one with other tools has its own prompt", async () => {
  const schema = { type: "number" };
  let turns = 0;
  const world = await cachedWorld(
    {
      Lead: [
        [delegate("Fork", { context: "fork", schema }), delegate("Scout", { context: "fork", agent: "scout" })],
        "done",
      ],
      Fork: () => (turns++ === 0 ? [call("ls", {}), usage({ input: 190_000, output: 1 })] : "7"),
      Scout: ["ok"],
      "Summarize the work above": () => "A summary",
    },
    "5m",
  );
  const { events } = await world.run("Lead");
  expect(only(events, "agent.compacted", { agent: "1.1" })).toHaveLength(1);
  const notes = only(events, "message.delivered", { topic: "facts" });
  expect(notes).toMatchObject(Array(2).fill({ agent: "1.1", text: expect.stringContaining(JSON.stringify(schema)) }));
  expect(world.model.requests.find(({ task }) => task === "Scout").system).toMatch(/^You answer one question/);
});

test("a resume and a forked run read what the lead left, and the fork is told what has changed", async () => {
  const script = {
    Lead: [
      [reasoning("make one"), bash("seq 3000 | tee new.txt")],
      [reasoning("enough"), "done"],
    ],
    More: ["ok"],
  };
  const world = await cachedWorld(behindCache(script), "5m", { files, git: true });
  const { outcome } = await world.run("Lead");
  const { input } = lastOf(world).counts;
  await world.brood("resume", "--message", "More of it");
  expect(lastOf(world).counts.cachedInput).toBe(input);
  await world.brood("fork", outcome.run, "--at", String(outcome.seq), "--message", "More, but otherwise");
  expect(lastOf(world).counts.cachedInput).toBe(input);
  expect(userTexts(lastOf(world)).at(-1)).toMatch(/^Some facts have changed.*when the run began: 1\.$/);
});

test("a reply of many blocks does not put the last request out of the server's reach", async () => {
  const world = await cachedWorld(behindCache({ Go: ["ok", "ok"] }), "5m");
  const ask = asker("anthropic", world.model.url);
  const task = user(`Go ${"on ".repeat(3000)}`);
  const { tokens } = await ask({ conversation: [task] });
  const parts = Array.from({ length: 12 }, (_, at) => [{ type: "text", text: "Next" }, toolCall(`call_${at}`)]).flat();
  expect((await ask({ conversation: [task, turn(parts)] })).tokens.cachedInput).toBe(tokens.input);
});

test("status, as text and as JSON, and both reports give the hit rate and name what broke the cache", async () => {
  const world = await cachedWorld(behindCache({ Lead: [bash("seq 3000"), "done"], More: ["ok"] }), "5m", { files });
  await world.run("Lead");
  world.write("AGENTS.md", "Other rules.");
  await world.brood("resume", "--message", "More");
  const { usage: total, cache, agents } = JSON.parse((await world.brood("status", "--json")).stdout);
  expect(cache).toMatchObject({
    hitRate: total.cachedInput / total.input,
    breaks: [{ cause: "prompt", count: 1, agent: "1" }],
  });
  expect(agents[0].cache).toEqual(cache);
  for (const file of ["report.html", "report.md"]) await world.brood("report", "-o", file);
  for (const text of [(await world.brood("status")).stdout, world.read("report.html"), world.read("report.md")]) {
    expect(text).toContain(`Prompt cache: ${Math.floor(100 * cache.hitRate)}% of input was read from it.`);
    expect(text).toMatch(/It broke once, for agent 1, and \S+k tokens .*: the tools or the system prompt changed\./);
  }
});
