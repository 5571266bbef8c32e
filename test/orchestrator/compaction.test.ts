import { describe, expect, test } from "vitest";
import { compact } from "../../protocol/compaction.ts";
import { conversationOf } from "../../state/conversation.ts";
import { planCompaction } from "../../worker/compaction.ts";
import { NO_HOOKS } from "../../worker/hooks.ts";
import { bash, recoveriesIn, userTexts } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const TASK = "Keep these exact words";
const tooLong = httpError(400, "This model's maximum context length is 8192 tokens");
const sizeOf = ({ messages }) => JSON.stringify(messages).length;

/** A model that takes `steps` turns of `bytes` each, and refuses a request over `limit` characters. */
async function worldOf({
  steps,
  bytes,
  limit = Number.POSITIVE_INFINITY,
  summary = "the-summary",
  contextWindow = 200_000,
}) {
  let step = 0;
  const world = await createWorld((request) => {
    if (sizeOf(request) > limit) return tooLong;
    if (request.tools.length === 0) return summary;
    return ++step > steps ? "done" : bash(`echo step-${step}; head -c ${bytes} /dev/zero | tr '\\0' x`);
  });
  world.configure({ providers: { scripted: { ...world.model.provider("openai-chat"), contextWindow } } });
  return world;
}

test("a conversation is compacted ahead of the window, and the journal keeps the originals", async () => {
  const world = await worldOf({ steps: 10, bytes: 4000, contextWindow: 8000 });
  const { events, outcome } = await world.run(TASK);
  const last = world.model.requests.at(-1);
  expect([outcome.result, only(events, "model.ended", { status: "error" })]).toEqual(["done", []]);
  expect(Math.max(...world.model.requests.map(sizeOf))).toBeLessThan(4 * 8000);
  expect(userTexts(last).join()).toMatch(/^Keep these exact words\n.*the-summary$/s);
  expect(last.results[0]).toMatch(/^step-10/);
  expect(only(events, "tool.ended")[0].result).toHaveLength("step-1\n".length + 4000);
  // A new worker would go on from just what this one had.
  expect(conversationOf(events).filter(({ role }) => role === "assistant")).toHaveLength(last.turn + 1);
});

test("one turn that alone overflows the server is cut down", async () => {
  const world = await worldOf({ steps: 1, bytes: 45_000, limit: 10_000 });
  const { events, outcome } = await world.run(TASK);
  expect(outcome.result).toBe("done");
  expect(recoveriesIn(events)).toContain("overflow compact");
  expect(world.model.requests.at(-1).results[0]).toMatch(/^step-1.*characters left out/s);
});

test.each([
  [500, 3],
  [400, 1],
])("when the summary's own request meets a %i, the record stands in for it", async (status, requests) => {
  const world = await worldOf({ steps: 6, bytes: 5000, limit: 28_000, summary: httpError(status) });
  const { events, outcome } = await world.run(TASK);
  expect(outcome.result).toBe("done");
  expect(only(events, "model.started", { purpose: "summary" })).toHaveLength(requests);
  expect(userTexts(world.model.requests.at(-1)).join()).toMatch(/^Keep these exact words\n.*echo step-1/s);
});

test("instructions that nearly fill the window are named once, and do not cause a compaction at every turn", async () => {
  const world = await worldOf({ steps: 8, bytes: 10, contextWindow: 8000 });
  world.write("AGENTS.md", "Be plain. ".repeat(2100));
  const { events, outcome } = await world.run(TASK);
  expect([outcome.result, recoveriesIn(events)]).toEqual(["done", []]);
  expect(only(events, "warning")).toMatchObject([{ message: expect.stringContaining("nearly fill the window") }]);
});

describe("what the person and the parent have said", () => {
  const said = (from, text) => ({ role: "user", from, text });
  const turn = (name, args, text) => ({
    role: "assistant",
    model: "m",
    parts: [{ type: "call", id: "1", name, args }],
    results: { 1: { text } },
  });
  const work = turn("bash", {}, "x".repeat(9000));

  async function compacted(conversation) {
    const warnings = [];
    const step = { ceiling: 10_000, failures: 3, withoutModel: true };
    const plan = await planCompaction({ conversation, fixed: 0 }, step, NO_HOOKS, {
      warn: (text) => warnings.push(text),
    });
    const after = compact(conversation, plan);
    return { after, warnings, orders: after.filter(({ from }) => from && from !== "brood").map(({ text }) => text) };
  }

  test("outlives one compaction after another, with no summary", async () => {
    const asked = turn("ask", { question: "Which port?" }, "8443");
    const start = [said("task", TASK), work, said("person", "No tabs"), asked, said("child", "A report"), work];
    const first = await compacted([...start, said("parent", "Hurry"), work, work]);
    const { orders, warnings } = await compacted([...first.after, work, said("person", "Stop at noon"), work, work]);
    expect(orders).toEqual([TASK, "No tabs", "You asked: Which port?\nThe answer: 8443", "Hurry", "Stop at noon"]);
    expect(warnings).toEqual([]);
  });

  test("stays whole as an answer in a latest turn that is cut down", async () => {
    const answer = "z".repeat(24_000);
    const { after } = await compacted([said("task", TASK), work, turn("ask", { question: "Which?" }, answer)]);
    expect(after.at(-1).results[1].text).toBe(answer);
  });

  test("is cut only when it leaves no room, the longest first and with a warning", async () => {
    const log = said("person", `Start ${"y".repeat(30_000)} end`);
    const { orders, warnings } = await compacted([
      said("task", TASK),
      said("person", "No tabs"),
      log,
      work,
      said("person", "Go"),
      work,
      work,
    ]);
    expect(orders).toEqual([TASK, "No tabs", expect.stringMatching(/^Start.*left out.*end$/s), "Go"]);
    expect(warnings).toHaveLength(1);
  });
});

test("a task that cannot fit fails at once", async () => {
  const world = await worldOf({ steps: 1, bytes: 1, limit: 10 });
  expect([(await world.run(TASK)).outcome.cause, world.model.requests.length]).toEqual(["overflow", 1]);
});
