import { expect, test } from "vitest";
import { conversationOf } from "../../orchestrator/state/conversation.ts";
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

test("a task that cannot fit fails at once", async () => {
  const world = await worldOf({ steps: 1, bytes: 1, limit: 10 });
  expect([(await world.run(TASK)).outcome.cause, world.model.requests.length]).toEqual(["overflow", 1]);
});
