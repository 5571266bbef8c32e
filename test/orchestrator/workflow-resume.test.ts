import { expect, test } from "vitest";
import { requestsOf } from "../support/calls.ts";
import { expectWhole } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

/**
 * Runs a workflow whose steps end in `order`, where a step that starts with `bad` fails. A step that is not listed is
 * still at work when the run fails. Then every step can succeed, and the run is resumed.
 */
async function failThenResume(body, order) {
  let isFixed = false;
  const gates = new Map();
  const gateOf = (key) => gates.get(key) ?? gates.set(key, Promise.withResolvers()).get(key);
  const world = await createWorld(
    async ({ task }) => {
      if (isFixed) return task;
      await gateOf(task.split(" ")[0]).promise;
      return task.startsWith("bad") ? httpError(400) : task;
    },
    {
      files: {
        "flow.mjs": `export default async ({ delegate }) => {
          const step = async (key, more = "") => (await delegate({ key, task: key + more })).result;
          const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
          const settled = async (...branches) => {
            const ends = await Promise.allSettled(branches);
            if (ends.some(({ reason }) => reason)) throw new Error("A branch failed");
            return ends.map(({ value }) => value).join();
          };
          ${body}
        };`,
      },
    },
  );
  const run = world.start("run", "--json", "--workflow", "flow.mjs", "Go");
  for (const key of order) {
    const { agent } = await run.event("agent.created", { key });
    gateOf(key).resolve();
    await run.event("agent.ended", { agent });
  }
  expect((await run.exited).status).toBe(1);
  isFixed = true;
  const before = world.model.requests.length;
  const { stdout, stderr } = await world.brood("resume");
  expectWhole(await world.journal());
  const askedAgain = world.model.requests.slice(before).map(({ task }) => task);
  for (const gate of gates.values()) gate.resolve();
  return { world, answer: stdout.trim(), stderr, askedAgain: askedAgain.sort() };
}

const BRANCHES = 'step("bad1"), step("a").then(() => step("b")), step("bad2")';

test.for([
  [["bad1"], ["a", "b", "bad1", "bad2"]],
  [
    ["a", "bad2"],
    ["b", "bad1", "bad2"],
  ],
  [
    ["a", "b", "bad1"],
    ["bad1", "bad2"],
  ],
])("a failure that the workflow wraps in its own error cuts branches short after %j", async ([order, again]) => {
  const body = `return (await Promise.all([${BRANCHES}]).catch(() => { throw new Error("No luck"); })).join();`;
  expect(await failThenResume(body, order)).toMatchObject({ answer: "bad1,b,bad2", askedAgain: again });
});

test.for([
  [["bad1", "bad2", "a", "b"]],
  [["bad1", "a", "bad2", "b"]],
  [["bad2", "a", "b", "bad1"]],
  [["a", "b", "bad1", "bad2"]],
])("every failed branch is tried again, and no other, when all end in the order %j", async ([order]) => {
  const resumed = await failThenResume(`return settled(${BRANCHES});`, order);
  expect(resumed).toMatchObject({ answer: "bad1,b,bad2", askedAgain: ["bad1", "bad2"] });
});

test("a failure that a later step was built on stays, beside an older one that is tried again", async () => {
  const body = `return settled(step("bad1"), step("bad2").catch(() => pause().then(() => step("spare"))));`;
  const resumed = await failThenResume(body, ["bad1", "bad2", "spare"]);
  expect(resumed).toMatchObject({ answer: "bad1,spare", askedAgain: ["bad1"] });
});

test("a branch that is busy between its steps is not taken for one that needs a failure", async () => {
  const body = `return settled(step("bad1"), step("a").then(pause).then(() => step("b")));`;
  expect(await failThenResume(body, ["bad1", "a", "b"])).toMatchObject({ answer: "bad1,b", askedAgain: ["bad1"] });
});

test("a step that is asked for twice is tried again once", async () => {
  const body = `return settled(step("bad1"), step("bad1"), step("a").then(() => step("b")));`;
  const { world, answer } = await failThenResume(body, ["bad1", "a", "b"]);
  expect([answer, requestsOf(world, "bad1").length]).toEqual(["bad1,bad1,b", 2]);
});

test("a failure that one branch has dealt with does not keep a later one in another branch", async () => {
  const body = `return settled(Promise.all([step("bad1").catch(() => {}), step("a")]).then(() => step("b")), step("bad2"));`;
  const resumed = await failThenResume(body, ["bad1", "bad2", "a", "b"]);
  expect(resumed).toMatchObject({ answer: "b,bad2", askedAgain: ["bad2"] });
});

test.for([
  ['const best = await Promise.any([step("bad1"), step("a")]); return step("bad2", " " + best);', "bad2 a"],
  ['let note; step("bad1").catch(() => (note = " noted")); await step("a"); return step("bad2", note);', "bad2 noted"],
])("a failure that was dealt with, though nothing waited for it, stays: %s", async ([body, answer]) => {
  expect(await failThenResume(body, ["bad1", "a", "bad2"])).toMatchObject({ answer, askedAgain: [answer] });
});

test("each of several failures is tried again when the workflow throws only the first", async () => {
  const body = `const ends = await Promise.allSettled([${BRANCHES}]);
    return ends.map(({ value, reason }) => { if (reason) throw reason; return value; }).join();`;
  const resumed = await failThenResume(body, ["bad1", "bad2", "a", "b"]);
  expect(resumed).toMatchObject({ answer: "bad1,b,bad2", askedAgain: ["bad1", "bad2"] });
});

test("a resume that cannot get further says which failures stay, and keeps the workflow's own error", async () => {
  const body = `await step("bad1").catch(() => step("spare")); throw new Error("Not good enough");`;
  const { stderr, askedAgain } = await failThenResume(body, ["bad1", "spare"]);
  expect(stderr).toMatch(/stay failed.*"bad1".*new key.*Not good enough/s);
  expect(askedAgain).toEqual([]);
});
