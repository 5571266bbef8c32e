import { expect, test } from "vitest";
import { RunReader } from "../../state/reader.ts";
import { shareOut } from "../../state/usage-shares.ts";
import { tabulate } from "../../state/usage-table.ts";
import { createStory, USAGE } from "../support/story.ts";

const HOUR = 3_600_000;

function tableOf(stories, by, since = 0) {
  const attempts = stories.flatMap(({ view }) => shareOut(new RunReader(view).read(), view.read(), { by, since }));
  return tabulate(attempts, by);
}
const brief = ({ key, agents, succeeded, ms, usage }) => [key, agents, succeeded, ms, usage.cost];
const rowsOf = (...args) => tableOf(...args).rows.map(brief);

/** The lead fails under one prompt. Two days later it has another, falls back to another model, and succeeds. */
function resumed({ stopsEarly = false } = {}) {
  const story = createStory();
  const attempt = (prompt) => {
    const end = story.attempt("1");
    Object.assign(story.events.at(-1), { prompt, model: "anthropic/sonnet" });
    return end;
  };
  const endFirst = story.run();
  story.create("1", "Work");
  let endAttempt = attempt("aaa");
  story.reply("1", "No");
  endAttempt();
  story.add("agent.ended", { agent: "1", status: "failed" });
  endFirst({ status: "failed" });
  if (stopsEarly) return story;
  story.wait(48 * HOUR);
  const endSecond = story.run({ flags: { name: "port" } });
  story.add("agent.continued", { agent: "1", parentToolCallId: null, by: null });
  endAttempt = attempt("bbb");
  story.request("1")({ status: "error" });
  story.request("1", { model: "local/small" })({ usage: { ...USAGE, cost: null } });
  endAttempt();
  story.add("agent.ended", { agent: "1", status: "succeeded" });
  endSecond();
  return story;
}

test("an agent is in each row that it worked in, and its success only in the last", () => {
  const story = resumed();
  expect(rowsOf([story], "model")).toEqual([
    ["anthropic/sonnet", 1, 0, 500, 0.01],
    ["local/small", 1, 1, 300, null],
  ]);
  expect(rowsOf([story], "prompt")).toEqual([
    ["lead aaa", 1, 0, 300, 0.01],
    ["lead bbb", 1, 1, 500, null],
  ]);
  expect(rowsOf([story], "name")).toEqual([["port", 1, 1, 800, null]]);
  const { usage } = new RunReader(story.view).read().run;
  for (const by of ["model", "agent", "name", "day", "prompt"])
    expect(tableOf([story], by).total).toEqual({
      key: "Total",
      agents: 1,
      succeeded: 1,
      ms: 800,
      usage,
      knownCost: 0.01,
    });
  expect(rowsOf([story], "agent", Date.parse(story.events[0].time) + HOUR)).toEqual([["lead", 1, 1, 500, null]]);
});

test("what two copies of a run share counts once, whichever is read first", () => {
  const [whole, early, cut] = [resumed(), resumed({ stopsEarly: true }), resumed()];
  cut.events.splice(-4);
  for (const event of [...early.events, ...cut.events]) event.run = "copy";
  for (const copies of [
    [early, cut, whole],
    [whole, cut, early],
  ])
    expect(rowsOf(copies, "model")).toEqual(rowsOf([whole], "model"));
});

test("time is cut at local midnight and at the cutoff, and stands still while the supervisor is dead", () => {
  const story = createStory();
  const midnight = new Date(2026, 2, 4).getTime();
  story.wait(midnight - HOUR - 300 - Date.parse("2026-03-01T12:00:00Z"));
  const endRun = story.run();
  story.create("1", "Work");
  const endAttempt = story.attempt("1");
  story.wait(3 * HOUR - 200);
  story.reply("1", "Working");
  story.die();
  const days = [
    ["2026-03-03", 1, 0, HOUR, null],
    ["2026-03-04", 1, 0, 2 * HOUR, 0.01],
  ];
  expect(rowsOf([story], "day")).toEqual(days);
  story.wait(72 * HOUR);
  endAttempt({ status: "interrupted" });
  endRun({ status: "suspended", cause: "crash" });
  expect(rowsOf([story], "day")).toEqual(days);
  expect(tableOf([story], "day").total.usage.cost).toBe(0.01);
  expect(rowsOf([story], "prompt", midnight + HOUR)).toEqual([["lead (not recorded)", 1, 0, HOUR, 0.01]]);
});

test("an agent that could not begin is a failure, and one that was aborted in the queue is nothing", () => {
  const story = createStory();
  const endRun = story.run();
  for (const [agent, status] of Object.entries({ 1: "failed", 2: "aborted" })) {
    story.create(agent, "Work");
    story.add("agent.ended", { agent, status });
  }
  endRun({ status: "aborted" });
  expect(rowsOf([story], "model")).toEqual([["(no model)", 1, 0, 0, null]]);
});
