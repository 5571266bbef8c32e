import { expect, test } from "vitest";
import { excuseFor } from "./load.ts";

// An excuse hides a run's lost steps, so it must be given for load alone.

const at = (seconds) => new Date(seconds * 1000).toISOString();
const failed = (cause) => ({ seq: 9, time: at(100), type: "agent.ended", agent: "1.2", status: "failed", cause });
const suspended = (cause, message) => ({ seq: 9, time: at(100), type: "run.ended", cause, message });
const gaveUp = suspended("crash", "The supervisor died 5 times in a row");
const clock = ({ cause = "stall", agent = "1.2", seconds = 99, wasBusy = true } = {}) => ({
  event: { agent, time: at(seconds) },
  cause,
  wasBusy,
});
const twice = (options) => [clock(options), clock(options)];

test.each([
  ["an agent that its own stalls have failed", [failed("stall")], twice()],
  ["a run that stalls have suspended", [suspended("stall")], twice()],
  ["a run whose supervisors fell silent", [gaveUp], twice({ cause: "silent supervisor" })],
])("load excuses %s", (_, events, unprovoked) => {
  expect(excuseFor(events, unprovoked)).toBe("2 clocks ran out by themselves before event 9");
});

test.each([
  ["stalls on an idle machine", [failed("stall")], twice({ wasBusy: false })],
  ["one stall", [failed("stall")], [clock()]],
  ["another agent's stalls", [failed("stall")], twice({ agent: "1.1" })],
  ["stalls long before", [failed("stall")], twice({ seconds: 10 })],
  ["stalls afterwards", [failed("stall")], twice({ seconds: 101 })],
  ["a failure of another cause that came first", [failed("setup"), failed("stall")], twice()],
  ["supervisors that died, with only stalls to show", [gaveUp], twice()],
  ["a run in which nothing was given up", [], twice()],
])("load does not excuse %s", (_, events, unprovoked) => {
  expect(excuseFor(events, unprovoked)).toBeUndefined();
});
