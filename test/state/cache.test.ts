import { expect, test } from "vitest";
import { briefCache, describeCache } from "../../dashboard/cache.ts";
import { summarizeCache } from "../../state/cache.ts";
import { fold } from "../../state/fold.ts";
import { createStory } from "../support/story.ts";

const MINUTE = 60_000;
const counts = (cachedInput, cacheWrite = 10_000 - cachedInput) => ({
  input: 10_000,
  cachedInput,
  cacheWrite,
  output: 1,
  cost: 0.01,
});

function ask(story, usage, { reply, ...start } = {}) {
  const end = story.request("1", { cacheTtlMs: 5 * MINUTE, ...start });
  end({ usage, reply: start.purpose === "cache" ? undefined : { model: "m", parts: [], binding: "a", ...reply } });
}

const cacheAfter = (work) => summarizeCache(fold(createStory().tell(work).events));

test.each([
  ["expired", (story) => story.wait(6 * MINUTE)],
  ["idle", (story) => story.wait(6 * MINUTE), { cacheTtlMs: undefined }],
  ["unknown", (story) => story.wait(4 * MINUTE)],
  ["compaction", (story) => story.add("agent.compacted", { agent: "1", summary: "", keep: 1 })],
  ["rewind", (story) => story.add("agent.rewound", { agent: "1", to: 2 })],
  ["model", (story) => story.wait(6 * MINUTE), { model: "other/model" }],
  ["prompt", () => {}, { reply: { binding: "b" } }],
  ["effort", () => {}, { effort: "high" }],
  ["extras", () => {}, { reply: { withoutExtras: true } }],
])("a break is put down to %s, and only if the server read less", (cause, between, next = {}) => {
  const breaksWith = (read) =>
    cacheAfter((story) => {
      ask(story, counts(0));
      between(story);
      ask(story, counts(read), next);
    }).breaks;
  expect(breaksWith(2000)).toEqual([{ cause, count: 1, tokens: 8000, agent: "1" }]);
  expect(breaksWith(10_000)).toEqual([]);
});

test("refreshes renew the cache's life, and are left out of the hit rate", () => {
  const cache = cacheAfter((story) => {
    ask(story, counts(0));
    story.wait(4 * MINUTE);
    ask(story, counts(10_000), { purpose: "cache" });
    story.wait(4 * MINUTE);
    ask(story, counts(5000));
  });
  expect(describeCache(cache)).toEqual([
    "Prompt cache: 25% of input was read from it. That leaves out 1 refresh, which cost $0.010.",
    "It broke once, for agent 1, and 5.0k tokens were paid for again: Brood does not know why.",
  ]);
  expect(briefCache(cache)).toBe("cache 25%, 1 break: cause unknown");
});

test("a server that reports no cache has no hit rate", () => {
  expect(cacheAfter((story) => ask(story, counts(0, 0)))).toBeUndefined();
});

test("a refresh that overlaps the next request leaves that open, and is no turn, failure or progress", () => {
  const story = createStory();
  story.run();
  story.create("1", "Go");
  story.attempt("1");
  ask(story, counts(0));
  const endRefresh = story.request("1", { purpose: "cache" });
  const { span } = story.request("1");
  const { lastEventAt } = fold(story.events).agents.get("1");
  endRefresh({ status: "error", failure: { cause: "server", message: "No" } });
  const agent = fold(story.events).agents.get("1");
  expect(agent).toMatchObject({ modelRequest: { span }, sideRequest: undefined, lastEventAt, work: { turns: 1 } });
  expect([agent.failures.models.size, agent.refreshes.failed]).toEqual([0, 1]);
});
