import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { runInOrder } from "../../worker/calls/call-order.ts";
import { agents, bash, delegate, requestsOf, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const read = (path) => call("read", { path });
const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;

test("calls take effect in their order, and neighbours of one kind overlap", async () => {
  const world = await createWorld([
    [
      ...[write("a", "1"), edit("./a", "1", "2"), write("b", "b"), edit("a", "2", "3"), read("a"), read("b")],
      ...[bash(`${waitFor("second")}; ln -s a link; cat a`), bash("touch second")],
      ...[edit("link", "3", "4"), edit("a", "4", "5"), bash("cat a")],
    ],
    "done",
  ]);
  const { events } = await world.run("Go");
  expect(only(events, "tool.ended", { status: "error" })).toEqual([]);
  expect([4, 5, 6, 10].map((index) => world.model.requests[1].results[index])).toEqual(["3", "b", "3", "5"]);
});

test("a wait for a child holds up nothing, and the child starts from the files as they were at its call", async () => {
  const world = await createWorld(
    {
      Lead: [
        [write("before"), delegate("Child", { isolation: "worktree" }), write("after"), bash("touch $HOME/go")],
        [agents("merge", "1.1"), read("listing")],
        "done",
      ],
      Child: [bash(`${waitFor("$HOME/go")}; ls > listing`), "ok"],
    },
    { git: true },
  );
  await world.run("Lead");
  expect(requestsOf(world, "Lead")[2].results[1]).toBe("before\nlisting\n");
});

test("a call that waits for approval keeps its place in the order, and leaves its agent's slot to others", async () => {
  const world = await createWorld(
    {
      Lead: [[delegate("Asks"), delegate("Other")], "done"],
      Asks: [[write("backup.env", "saved"), bash("cat backup.env")], "ok"],
      Other: [write("other"), "ok"],
    },
    { settings: { permissions: { ask: ["write(*.env)"] }, limits: { concurrency: 1 } } },
  );
  await world.brood("run", "Lead", "--detach");
  const followed = world.start("events", "--follow");
  const { request } = await followed.event("request.opened");
  await followed.event("agent.ended", { agent: "1.2" });
  await world.brood("answer", "last", request, "allow");
  await followed.exited;
  expect(requestsOf(world, "Asks")[1].results[1]).toBe("saved");
});

test("32 calls run at a time, in their order, and those that only wait are not counted", async () => {
  const started = [];
  const last = Promise.withResolvers();
  let [open, most] = [0, 0];
  const run = async (index, stepAside) => {
    started.push(index);
    if (index < 100) return Promise.all([stepAside(), last.promise]);
    most = Math.max(most, ++open);
    await tick();
    open--;
    if (index === 199) last.resolve();
  };
  const indexes = Array.from({ length: 200 }, (_, index) => index);
  await runInOrder(indexes.map((index) => ({ kind: "read", file() {}, run: (stepAside) => run(index, stepAside) })));
  expect([most, started]).toEqual([32, indexes]);
});
