import { expect, test } from "vitest";
import { confirm } from "../../cli/output/confirmations.ts";
import { describeRequest } from "../../cli/output/verdict.ts";
import { plainLine } from "../../dashboard/plain.ts";
import { fold } from "../../state/fold.ts";
import { pauseOf } from "../../state/pause.ts";
import { dashboardOf, story } from "./story.ts";

function family() {
  const told = story();
  told.agent("1", "lead");
  told.call("1", "delegate", { task: "Look" });
  told.agent("1.1");
  told.agent("1.2");
  return { told, make: told.call("1.1", "bash", { command: "make" }) };
}

const lastLine = ({ events }) => plainLine(fold(events), events.at(-1));
const confirmed = ({ events }, command, isLive = true) =>
  confirm({ isSupervised: () => isLive, read: () => events }, command, isLive);

test("an agent shows that it will pause, and the run counts as paused once no other can get further", () => {
  const { told, make } = family();
  const { row, screen } = dashboardOf(told, { width: 120 });
  told.add("paused", { agent: "1.1" });
  expect(confirmed(told, { action: "pause", agent: "1.1" })).toMatch(
    /Agent 1\.1 will first finish .* unpause r1 1\.1$/,
  );
  expect(lastLine(told)).toMatch(/Agent 1\.1 is paused\. To go on: brood unpause r1 1\.1$/);
  expect(row("1.1")).toMatch(/▸ tool +bash make +‖ then pauses/);
  make.end("");
  expect(row("1.1")).toContain("‖ paused");
  expect(screen()).toContain("● running");
  told.end("1.2");
  expect(screen()).toMatch(/brood +‖ paused/);
  expect(confirmed(told, { action: "steer", agent: "1.1", text: "Go" })).toContain("and the run waits for that");
});

test("a resume that begins paused says so, and an unpause names what stays paused", () => {
  const { told } = family();
  told.add("paused");
  told.start();
  expect(lastLine(told)).toBe("run r1 resumed. Run r1 is paused. To go on: brood unpause r1");
  told.add("unpaused", { agent: "1.2" });
  expect(confirmed(told, { action: "unpause", agent: "1.2" })).toMatch(/unpaused\.\nAgent 1 is paused/);
  told.add("unpaused");
  expect(lastLine(told)).toBe("run r1 unpaused");
});

test("a batch is paused as a whole only by a pause of the run, since further tasks may start", () => {
  const told = story({ plan: { kind: "batch", file: "tasks.txt", jobs: Array(3).fill({ task: "x" }) } });
  told.agent("1");
  told.add("paused", { agent: "1" });
  expect(pauseOf(fold(told.events))).toEqual({ agents: ["1"], isWhole: false });
  told.add("paused");
  told.add("agent.ending", { agent: "1", status: "aborted" });
  expect(pauseOf(fold(told.events))).toEqual({ agents: [], isWhole: true });
});

test("an interrupt is confirmed with what it stopped, if anything", () => {
  const { told, make } = family();
  const command = { action: "interrupt", agent: "1.1" };
  told.add("agent.interrupted", { agent: "1.1" });
  make.end("", "interrupted");
  expect(confirmed(told, command)).toBe("Agent 1.1 is interrupted in `bash make`.");
  expect(confirmed(told, command, false)).toMatch(/had no request or call running\.\nThe run is not live/);
  told.add("agent.interrupted", { agent: "1.1" });
  expect(confirmed(told, command)).toBe("Agent 1.1 had no request or call running.");
});

test("`always` is offered only where a rule can be lifted", () => {
  const request = { run: "r1", agent: "1", request: "1", kind: "approval", text: "bash make" };
  expect(describeRequest(request)).not.toContain("always");
  expect(describeRequest({ ...request, rules: ["bash(make)"] })).toContain("always");
});
