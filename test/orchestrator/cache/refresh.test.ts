import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { bash, delegate, hold, requestsOf } from "../../support/calls.ts";
import { expectWhole, only } from "../../support/journal.ts";
import { API_NAMES, call, cutOff, fault, httpError, usage } from "../../support/model.ts";
import { cachedWorld, isRefresh } from "./cached-world.ts";

const TTL = "3s";
const REFRESH = { purpose: "cache" };
const cached = usage({ input: 50_000, cachedInput: 50_000, output: 1 });
const refreshesIn = (events, agent) => only(events, "model.started", { ...REFRESH, ...(agent && { agent }) });
const endOf = (events, { span }) => only(events, "model.ended", { span })[0];

/** An agent that makes these calls and then answers. */
const waiter =
  (calls, { counts = cached, refreshed = [cutOff, counts] } = {}) =>
  (request) =>
    isRefresh(request) ? refreshed : [request.turn === 0 ? calls : "done", counts].flat();

test("in each API a refresh repeats the request, asks for next to nothing, is counted, and changes nothing", async () => {
  const world = await cachedWorld(
    {
      Lead: waiter(API_NAMES.map((api) => delegate(`Child ${api}`, { model: `by-${api}/model` }))),
      Child: waiter(hold(), { refreshed: ["Stray words", bash("touch stray"), cached] }),
    },
    TTL,
    { providers: Object.fromEntries(API_NAMES.map((api) => [`by-${api}`, { api }])), settings: { effort: "high" } },
  );
  const run = world.start("run", "--json", "Lead");
  for (const agent of ["1", "1.1", "1.2", "1.3"]) {
    const { span } = await run.event("model.started", { ...REFRESH, agent });
    expect(await run.event("model.ended", { span })).toMatchObject({ status: "ok", usage: { cachedInput: 50_000 } });
  }
  const live = JSON.parse((await world.brood("status", "--json")).stdout);
  expect(live.agents.map(({ state }) => state)).toEqual(["waiting", "tool", "tool", "tool"]);
  expect(live.agents[1].idleMs).toBeGreaterThan(1000);
  world.write("go", "");
  expect((await run.exited).status).toBe(0);

  const withoutLimit = ({ body: { max_tokens, max_output_tokens, ...body } }) => body;
  for (const api of API_NAMES) {
    const [first, refresh, ...later] = requestsOf(world, `Child ${api}`);
    expect(refresh.body.max_tokens ?? refresh.body.max_output_tokens).toBe(api === "openai-responses" ? 16 : 1);
    expect(withoutLimit(refresh)).toEqual(withoutLimit(first));
    expect(JSON.stringify(later.map(({ body }) => body))).not.toContain("Stray");
  }
  expect(requestsOf(world, "Child anthropic")[1].body.thinking.type).toBe("adaptive");
  const events = run.events();
  expectWhole(events);
  expect([world.exists("stray"), only(events, "recovery")]).toEqual([false, []]);
  const counted = only(events, "model.ended").filter((end) => end.usage).length;
  expect(counted).toBeGreaterThanOrEqual(12);
  expect(events.at(-1).usage.input).toBe(counted * 50_000);
});

test("what would not pay is not refreshed, and a wait's refreshes end where they have cost what a loss does", async () => {
  const idle = {
    Uncached: { counts: usage({ input: 50_000, output: 1 }) },
    Small: { counts: usage({ input: 900, cacheWrite: 900, output: 1 }) },
    Full: { counts: usage({ input: 190_000, cachedInput: 190_000, output: 1 }) },
    Off: { model: "off/model" },
    Unpriced: { model: "unpriced/model" },
    Undiscounted: { model: "flat/model" },
    Budgeted: { maxTokens: 190_000 },
  };
  const once = {
    Dear: { model: "dear/model" },
    Missed: { refreshed: [cutOff, usage({ input: 50_000, cacheWrite: 50_000, output: 1 })] },
  };
  const children = Object.entries({ ...idle, ...once });
  const world = await cachedWorld(
    {
      Lead: waiter(children.map(([task, { model, maxTokens }]) => delegate(task, { model, maxTokens }))),
      ...Object.fromEntries(children.map(([task, options]) => [task, waiter(hold(), options)])),
    },
    TTL,
    {
      settings: { limits: { concurrency: 10 } },
      providers: {
        off: { cacheTtl: null },
        unpriced: { price: undefined },
        flat: { price: { input: 2, output: 10 } },
        dear: { price: { input: 2, cachedInput: 0.8, output: 10 } },
      },
    },
  );
  const run = world.start("run", "--json", "Lead");
  for (const [at] of children.entries()) await run.event("tool.started", { agent: `1.${at + 1}` });
  // The lead's are the clock.
  await run.event("model.started", { ...REFRESH, agent: "1" }, refreshesIn(run.events(), "1").length + 3);
  const counts = children.map(([task], at) => [task, refreshesIn(run.events(), `1.${at + 1}`).length]);
  expect(counts).toEqual(children.map(([task]) => [task, Number(task in once)]));
  await world.brood("suspend");
  await run.exited;
  expectWhole(run.events());
  expect((await world.brood("status")).stdout).toMatch(/It broke once, for agent 1\.9, .*Brood does not know why/);
});

test("an agent is kept warm while it waits for a person, a slot or the end of a pause", async () => {
  const world = await cachedWorld(
    {
      Lead: waiter([delegate("Asker"), delegate("Paused"), delegate("Queued")]),
      Asker: waiter(call("ask", { question: "Which?" })),
      Paused: async (request) => {
        if (request.turn === 0 && !isRefresh(request)) await world.brood("pause", "last", "1.2");
        return waiter(call("ls", {}))(request);
      },
      Queued: waiter([delegate("Quick"), delegate("Holder", { background: true })]),
      Quick: ["ok"],
      Holder: [hold(), "ok"],
    },
    "6s",
    { settings: { limits: { concurrency: 1 } } },
  );
  expect((await world.brood("run", "--detach", "Lead")).status).toBe(0);
  const run = world.start("events", "last", "--follow");
  await run.event("tool.started", { tool: "bash" });
  for (const agent of ["1.1", "1.2", "1.3"]) await run.event("model.started", { ...REFRESH, agent });
  const { agents } = JSON.parse((await world.brood("status", "--json")).stdout);
  expect(agents.slice(1, 4).map(({ state }) => state)).toEqual(["blocked", "paused", "queued"]);
});

test("a refresh that fails or hangs holds nothing up, and is no trouble of the agent's", async () => {
  const refreshed = [httpError(529), fault("silent")];
  const world = await cachedWorld(
    { Lead: (request) => (isRefresh(request) ? refreshed.shift() : waiter(hold())(request)) },
    "5s",
  );
  const run = world.start("run", "--json", "Lead");
  await expect.poll(() => refreshed).toEqual([]);
  world.write("go", "");
  expect((await run.exited).status).toBe(0);

  const events = run.events();
  expectWhole(events);
  const [failed, hung] = refreshesIn(events).map((start) => endOf(events, start));
  expect([failed.status, hung.status, hung.estimate.input]).toEqual(["error", "interrupted", 50_000]);
  expect(only(events, "model.ended").findLast(({ reply }) => reply).seq).toBeLessThan(hung.seq);
  expect([only(events, "recovery"), events.at(-1).result]).toEqual([[], "done"]);
  expect((await world.brood("report", "-o", "report.html")).status).toBe(0);
  expect(world.read("report.html")).toContain("That leaves out 2 refreshes; 1 failed.");
  expect(world.read("report.html")).not.toMatch(/model failed|was interrupted/);
});

test("a refresh that its supervisor's death left open is ended by the resume", async () => {
  const world = await cachedWorld({ Lead: waiter(hold(), { refreshed: fault("silent") }) }, TTL);
  const run = world.start("run", "--json", "Lead");
  const start = await run.event("model.started", REFRESH);
  run.kill("SIGKILL");
  await run.exited;
  expect((await world.brood("resume")).stdout).toBe("done\n");
  const events = await world.journal();
  expectWhole(events);
  expect(endOf(events, start).status).toBe("interrupted");
});

test("no refresh takes a run near the end of its budget", async () => {
  // Its first request costs $0.01, as each refresh does.
  const world = await cachedWorld({ Lead: waiter(bash("sleep 5")) }, TTL);
  const { events, outcome } = await world.run("Lead", "--max-cost", "0.03");
  expect([refreshesIn(events).length, outcome.status]).toEqual([1, "succeeded"]);
});

test("siblings' refreshes that are open together do not take a run to its budget", async () => {
  // Each child's first request and each refresh costs $0.01, so the work costs $0.06 and leaves room for two refreshes.
  const free = usage({ input: 10, output: 1 });
  const Child = waiter(hold());
  const world = await cachedWorld(
    {
      Lead: ({ turn }) => [turn === 0 ? [1, 2, 3, 4, 5, 6].map((n) => delegate(`Child ${n}`)) : "done", free].flat(),
      Child: (request) => (isRefresh(request) ? fault("silent") : request.turn === 0 ? Child(request) : ["ok", free]),
    },
    "6s",
  );
  const run = world.start("run", "--json", "Lead", "--max-cost", "0.10");
  // A silent refresh is given up after `cacheTtl`, and by then each child has come due.
  await run.event("model.ended", { status: "error" });
  world.write("go", "");
  expect((await run.exited).status).toBe(0);
  expect(refreshesIn(run.events()).length).toBeLessThan(4);
});

test("an agent whose answer came when a refresh was due is not refreshed", async () => {
  // So late that a refresh which is not sent at once is not sent at all, however busy the machine is.
  const Lead = (request) => (isRefresh(request) ? [cutOff, cached] : sleep(3760).then(() => ["done", cached]));
  const { events } = await (await cachedWorld({ Lead }, "4s")).run("Lead");
  expect(refreshesIn(events)).toEqual([]);
});
