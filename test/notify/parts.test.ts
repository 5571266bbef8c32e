import { once } from "node:events";
import { expect, test } from "vitest";
import { Bursts } from "../../cli/notifier/bursts.ts";
import { Outbox } from "../../cli/notifier/outbox.ts";
import { Occasions } from "../../state/occasions.ts";
import { RunReader } from "../../state/reader.ts";
import { NO_OUTPUT } from "../../state/snapshot.ts";
import { createStory } from "../support/story.ts";

const QUICK = {
  tryMs: 5000,
  turnMs: 10,
  retriesMs: [1, 1, 1, 1],
  maxAskedMs: 5000,
  lingerMs: 1200,
  closingMs: 200,
  closingTries: 3,
};
const MINUTE = 60_000;

function outboxWith(send, matters = () => false) {
  const [tried, settled] = [[], {}];
  const outbox = new Outbox(({ id }, signal) => tried.push(id) && send(id, signal), QUICK);
  const add = (id) =>
    outbox.add({
      notice: () => ({ id }),
      matters,
      retry() {},
      settle: (refusal) => (settled[id] = refusal?.why ?? "ok"),
    });
  return { outbox, add, tried, settled };
}

test("a notice that fails gets five tries, and keeps no other from going out", async () => {
  const { outbox, add, tried, settled } = outboxWith(async (id) => (id === "bad" ? { why: "failed" } : undefined));
  ["bad", "good"].forEach(add);
  await expect.poll(() => settled).toEqual({ bad: "failed", good: "ok" });
  await outbox.close();
  expect(tried).toEqual(["bad", "good", "bad", "bad", "bad", "bad"]);
});

test("a notice is tried for as long as it matters", async () => {
  const { outbox, add, tried, settled } = outboxWith(
    async () => ({ why: "down" }),
    () => tried.length < 20,
  );
  add("open");
  await expect.poll(() => settled).toEqual({ open: "down" });
  await outbox.close();
  expect(tried).toHaveLength(20);
});

test.each([
  [100, false, "ok"],
  [500, false, "busy"],
  [500, true, "ok"],
  [3000, true, "busy"],
])("at the end, after a Retry-After of %d ms, with lingering %s, a notice is %s", async (waitMs, lingers, outcome) => {
  const began = performance.now();
  const { outbox, add, tried, settled } = outboxWith(async () =>
    performance.now() - began < waitMs ? { why: "busy", waitMs } : undefined,
  );
  ["first", "end"].forEach(add);
  if (lingers) await outbox.linger(() => false);
  await outbox.close();
  expect([settled, tried.length]).toEqual([{ first: outcome, end: outcome }, outcome === "ok" ? 3 : 1]);
});

test("to linger has an end", async () => {
  const { outbox, add, settled } = outboxWith(
    async () => ({ why: "down" }),
    () => true,
  );
  add("end");
  await outbox.linger(() => false);
  await outbox.close();
  expect(settled).toEqual({ end: "down" });
});

test("behind a hundred notices that hang, the run's end still goes out, and every one is settled", async () => {
  const { outbox, add, settled } = outboxWith(async (id, signal) =>
    id === "end" ? undefined : once(signal, "abort").then(() => ({ why: "slow" })),
  );
  [...Array(100).keys(), "end"].forEach(add);
  await outbox.close();
  expect([settled.end, Object.keys(settled).length]).toEqual(["ok", 101]);
});

test("a thousand questions at once make 26 notices, which cover them all", () => {
  const bursts = new Bursts();
  const asks = Array.from({ length: 1000 }, (_, id) => ({ id, event: "asks" }));
  const sizes = (...args) => bursts.group(...args).map(({ length }) => length);
  expect(sizes(asks, 0, false)).toEqual(Array(25).fill(1));
  expect([sizes([], MINUTE - 1, false), sizes([], MINUTE, false)]).toEqual([[], [975]]);
  expect(sizes([asks[0], asks[1], { event: "ended", end: {} }], MINUTE, false)).toEqual([2, 1]);
  expect(sizes([asks[0]], 11 * MINUTE, false)).toEqual([1]);
});

function followed(start = {}) {
  const story = createStory();
  const occasions = new Occasions(0);
  const endRun = story.run({ facts: { hasPerson: true }, ...start });
  story.create("1", "Work");
  story.attempt("1");
  const reader = new RunReader(story.view, (event, run) => occasions.add(event, run));
  const after = (ms) => {
    story.wait(ms);
    const now = reader.read().run.lastEventAt + ms;
    occasions.addStuck(reader.snapshot(NO_OUTPUT, now));
    return occasions.take().map(({ event, stuck }) => stuck?.why ?? event);
  };
  return { story, after, endRun };
}

test("an agent is stuck once until its next reply, however often its requests fail meanwhile", () => {
  const { story, after } = followed();
  const fail = () => {
    story.request("1")({ status: "error", failure: { cause: "server", message: "500" } });
    story.add("recovery", { agent: "1", cause: "server", action: "retry", delayMs: 4 * MINUTE });
    return after(3 * MINUTE);
  };
  expect([fail(), fail(), fail()]).toEqual([[], ["failing"], []]);
  story.reply("1", { type: "call", id: "c", name: "bash", args: {} });
  story.call("1", "bash", {}, "c");
  expect([after(4 * MINUTE), after(5 * MINUTE), after(50 * MINUTE)]).toEqual([[], ["silent"], []]);
});

test("to wait for a job, or for a child from within a script, is not to be stuck", () => {
  const { story, after } = followed();
  story.call("1", "jobs", { action: "wait" });
  const { span } = story.call("1", "codemode", {});
  story.add("tool.started", {
    agent: "1",
    span: "inner",
    toolCallId: "d",
    parentSpan: span,
    tool: "delegate",
    args: {},
  });
  expect(after(60 * MINUTE)).toEqual([]);
});

test("to wait for a person is not to be stuck, and a question that nobody can answer is not told", () => {
  for (const hasPerson of [true, false]) {
    const { story, after } = followed({ facts: { hasPerson } });
    story.call("1", "bash", {}, "c");
    story.add("request.opened", { agent: "1", request: "r1", kind: "approval", toolCallId: "c", text: "bash" });
    expect(after(60 * MINUTE)).toEqual(hasPerson ? ["asks"] : []);
  }
});
