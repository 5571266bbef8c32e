import { expect, test } from "vitest";
import { call } from "../support/model.ts";
import { BROOD, createWorld } from "../support/world.ts";

test.for([
  ['echo diff | "$@" run Work', /put - after the task/],
  ['"$@" run Work --detach < notes.txt', /put - after the task/],
  ['printf "caf\\351" | "$@" run', /Standard input: This is not UTF-8/],
  ...(process.platform === "linux" ? [['"$@" steer last 1 "$(printf "caf\\351")"', /argument.*not UTF-8/]] : []),
])("%s exits 2 before any request", async ([line, cause]) => {
  const world = await createWorld({}, { files: { "notes.txt": "notes\n" } });
  const { status, stderr } = await world.spawn(["bash", "-c", line, "bash", ...BROOD]).exited;
  expect([status, stderr, world.model.requests]).toEqual([2, expect.stringMatching(cause), []]);
});

test("data that comes after the run has begun suspends it", async () => {
  const world = await createWorld({ Work: [call("bash", { command: "sleep 600" }), "done"] });
  const run = world.start("run", "Work", "--json", { input: null });
  await run.event("tool.started");
  run.child.stdin.write("a slow diff\n");
  const { status, stderr } = await run.exited;
  expect([status, run.events().at(-1).status]).toEqual([2, "suspended"]);
  expect(stderr).toContain("put - after the task");
});

test("a detached run says that it will not see what a silent pipe may yet bring", async () => {
  const world = await createWorld({ Work: ["done"] });
  const silent = await world.brood("run", "Work", "--detach", { input: null });
  expect([silent.status, silent.stderr]).toEqual([0, expect.stringContaining("a detached run does not see")]);
  const closed = await world.spawn(["bash", "-c", '"$@" run Work --detach </dev/null', "bash", ...BROOD]).exited;
  expect([closed.status, closed.stderr]).toEqual([0, ""]);
});
