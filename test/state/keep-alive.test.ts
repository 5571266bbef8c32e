import { expect, test } from "vitest";
import { describeResume } from "../../dashboard/keep-alive.ts";
import { fold } from "../../state/fold.ts";
import { isOwedResume, nextResumeOf, resumeDueAt } from "../../state/keep-alive.ts";
import { Occasions } from "../../state/occasions.ts";
import { RunReader } from "../../state/reader.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import { createStory } from "../support/story.ts";

const MINUTE = 60_000;

function keptAlive({ timeoutMs = null } = {}) {
  const story = createStory();
  let endRun: (fields: object) => void;
  const run = {
    story,
    state: () => fold(story.events),
    start(isAutomatic = true) {
      endRun = story.run({ flags: { keepAlive: true }, keepAlive: { maxDelayMs: MINUTE, timeoutMs, isAutomatic } });
      if (story.events.length === 1) story.create("1", "Go");
      story.attempt("1");
    },
    suspend: (cause, failedModels = undefined) => endRun({ status: "suspended", cause, message: "Why", failedModels }),
    /** Resolves to the wait that follows, in minutes. */
    outage(failure = {}, model = "anthropic/sonnet") {
      const { cause = "server" } = failure;
      story.request("1", { model })({ status: "error", failure: { cause, message: "Why", ...failure } });
      run.suspend(cause, [model]);
      return Math.round((resumeDueAt(run.state()) - run.state().lastEventAt) / MINUTE);
    },
  };
  run.start(false);
  return run;
}

test("the wait begins at retry.maxDelay, doubles up to 30 minutes, and begins again after a reply", () => {
  const run = keptAlive();
  const outage = () => [run.outage(), run.start()][0];
  expect(Array.from({ length: 7 }, outage)).toEqual([1, 2, 4, 8, 16, 30, 30]);
  run.story.reply("1", "Back");
  expect([outage(), outage()]).toEqual([1, 2]);
  run.outage();
  run.start(false);
  expect(outage()).toBe(1);
});

/** The notices of all the notifiers of a run, each of which saw the journal end at one of these lengths, or whole. */
function noticesOf({ story }, ...lengths) {
  const told = [...lengths, story.events.length].flatMap((length) => {
    const occasions = new Occasions(0);
    const read = () => story.events.slice(0, length);
    const view = { ...story.view, read, isSupervised: () => false, hasWatchdog: () => true };
    occasions.addStop(new RunReader(view, (event, run) => occasions.add(event, run)).read());
    return occasions.take();
  });
  return [...new Map(told.map(({ id, end }) => [id, end.cause])).values()];
}

test("another model's replies do not end an outage, and another model's outage is a new one", () => {
  const run = keptAlive();
  const outage = (model) => [run.outage({}, model), run.start(), run.story.reply("1", "From Sonnet")][0];
  expect(["local/a", "local/a", "local/a", "local/b"].map(outage)).toEqual([1, 2, 4, 1]);
  expect(noticesOf(run)).toEqual(["server", "server", "crash"]);
});

test("a death is told once, also when an abort follows it at once", () => {
  const run = keptAlive();
  const atDeath = run.story.events.length;
  run.story.add("run.aborting");
  run.suspend("crash");
  run.story.run({ offline: true })({ status: "aborted", cause: "user" });
  expect(noticesOf(run, atDeath)).toEqual(["crash", "user"]);
});

test("a time that the server named is kept to, but a short one does not stop the doubling", () => {
  const run = keptAlive();
  const outage = (failure) => [run.outage(failure), run.start()][0];
  const soon = { cause: "rate_limit", retryAfterMs: 1000 };
  expect([outage(soon), outage(soon), outage({ ...soon, retryAfterMs: 9 * MINUTE })]).toEqual([0, 2, 9]);
  const resetsAt = new Date(run.state().lastEventAt + 300 * MINUTE).toISOString();
  expect(outage({ cause: "quota", resetsAt })).toBe(300);
  // The model that ran out has a fallback, whose own trouble is not waited on for as long.
  run.story.request("1")({ status: "error", failure: { cause: "quota", message: "Spent", resetsAt } });
  expect(run.outage()).toBe(16);
});

test.for(["user", "signal", "budget", "timeout", "failures", "auth"])("a suspension by %s is final", (cause) => {
  const run = keptAlive();
  run.suspend(cause);
  expect([nextResumeOf(run.state()), isOwedResume(run.state())]).toEqual([undefined, false]);
});

test("the fifth death in a row is final, whether or not it is recorded, and progress starts the count again", () => {
  const run = keptAlive();
  const die = (times) => {
    for (let count = 0; count < times; count++) {
      expect(resumeDueAt(run.state())).toBeDefined();
      run.story.request("1")({ status: "interrupted" });
      run.suspend("crash");
      run.start();
    }
  };
  die(4);
  run.story.reply("1", "Working");
  die(4);
  run.story.call("1", "bash", {})();
  die(4);
  expect(nextResumeOf(run.state())).toMatchObject({ cancel: { cause: "crash" } });
  run.suspend("crash");
  expect(nextResumeOf(run.state())).toMatchObject({ cancel: { cause: "crash" } });
});

test("a wait that would outlast the time limit is not begun, and only a person's resume gives new time", () => {
  const run = keptAlive({ timeoutMs: 2.5 * MINUTE });
  run.story.wait(run.outage() * MINUTE);
  run.start();
  run.outage();
  expect(nextResumeOf(run.state())).toMatchObject({ cancel: { cause: "timeout" } });
  run.start(false);
  expect(run.outage()).toBe(1);
});

test.for(["before", "after"])("a suspend %s an outage's end is why the run stays stopped", (when) => {
  const run = keptAlive();
  if (when === "after") run.outage();
  run.story.add("resume.cancelled", { cause: "user", message: "A person" });
  if (when === "before") run.suspend("server");
  expect(run.state().ended).toMatchObject({ cause: "user", message: "A person" });
  expect(isOwedResume(run.state())).toBe(false);
});

test("a summary promises a resume only while a watchdog lives", () => {
  const run = keptAlive();
  const summary = (isThere) => summarizeRun(new RunReader({ ...run.story.view, hasWatchdog: () => isThere }).read());
  expect([summary(true), summary(false)]).toMatchObject([
    { keptAlive: true, resumesAt: undefined },
    { keptAlive: false },
  ]);
  run.outage();
  expect(describeResume(summary(true), run.state().lastEventAt)).toMatch(
    /resumes in 1m00s, at \d\d:.*brood suspend r1/,
  );
  expect(summary(false)).toMatchObject({ keptAlive: false, resumesAt: undefined });
});
