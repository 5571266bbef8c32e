import { expect, test } from "vitest";
import { RunReader } from "../../state/reader.ts";
import { extendTimeline, segmentsOf } from "../../state/timeline.ts";
import { START, story } from "../dashboard/story.ts";

function read(told) {
  const timeline = new Map();
  const source = { isSupervised: () => true, read: () => told.events };
  const reader = new RunReader(source, (event, run) => extendTimeline(timeline, run, event));
  reader.read();
  return { snapshot: reader.snapshot(undefined, told.now), lane: timeline.get("1") };
}

const laneOf = (told) => read(told).lane;
function phasesOf(told) {
  const { snapshot, lane } = read(told);
  return segmentsOf(snapshot, lane).map(({ phase, start, end }) => `${phase} ${start / 1000}-${end / 1000}`);
}

test("an agent's time is split into model, backoff, tool and waiting, with its recoveries marked", () => {
  const told = story();
  told.agent("1");
  told.ask("1");
  told.wait(2);
  told.fail("1", "server", 3000);
  told.wait(3);
  told.ask("1");
  told.wait(1);
  const command = told.call("1", "bash", { command: "make" });
  told.wait(4);
  command.end("");
  told.call("1", "delegate", { task: "Look" });
  told.wait(5);
  expect(phasesOf(told)).toEqual(["model 0-2", "backoff 2-5", "model 5-6", "tool 6-10", "waiting 10-15"]);
  expect(laneOf(told).marks).toEqual([{ at: START + 2000, cause: "server", action: "retry" }]);
});

test("the time in which a worker starts is not its model's", () => {
  const told = story();
  told.agent("1");
  told.wait(1);
  told.ask("1");
  told.wait(2);
  expect(phasesOf(told)).toEqual(["model 1-3"]);
});

test("the time between a supervisor's death and the resume belongs to no phase", () => {
  const told = story();
  told.agent("1");
  const command = told.call("1", "bash", { command: "make" });
  told.wait(2);
  told.agent("2");
  told.wait(3600);
  command.end("", "interrupted");
  told.wait(1);
  told.add("attempt.ended", { agent: "1", status: "interrupted" });
  told.add("run.ended", { status: "suspended", cause: "crash" });
  told.start();
  expect(phasesOf(told)).toEqual(["tool 0-2"]);
  expect(laneOf(told).spent).toEqual({ model: 0, tool: 2000, waiting: 0, backoff: 0 });
});

test("a very long lane is coarsened, and still covers its whole time with exact totals", () => {
  const told = story();
  told.agent("1");
  for (let turn = 0; turn < 5000; turn++) {
    told.ask("1");
    told.wait(3);
    const { end } = told.call("1", "ls", {});
    told.wait(1);
    end("");
  }
  const { segments, spent } = laneOf(told);
  expect(segments.length).toBeLessThanOrEqual(2000);
  expect(segments.reduce((sum, { start, end }) => sum + end - start, 0)).toBe(20_000_000);
  expect(spent).toEqual({ model: 15_000_000, tool: 5_000_000, waiting: 0, backoff: 0 });
});
