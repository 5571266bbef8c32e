import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ServerLoad } from "../../../orchestrator/engine/models/server-load.ts";
import { delegate, recoveriesIn } from "../../support/calls.ts";
import { httpError } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";

const CHILDREN = 4;
const lead = [Array.from({ length: CHILDREN }, (_, child) => delegate(`Child ${child}`)), "done"];

test("a request that waits its turn at a one-at-a-time server is no stall", async () => {
  let queue = Promise.resolve();
  // The last waits for twice the silence that is allowed.
  const inTurn = () => {
    queue = queue.then(() => sleep(1000));
    return queue.then(() => "ok");
  };
  const world = await createWorld({ Lead: lead, Child: inTurn }, { settings: { timeouts: { modelSilence: "2s" } } });
  const { events, outcome } = await world.run("Lead");
  expect([outcome.result, recoveriesIn(events)]).toEqual(["done", []]);
});

test("a full cache is met with fewer requests at a time", async () => {
  const allCame = Promise.withResolvers();
  let [came, open, most] = [0, 0, 0];
  const child = async ({ retries }) => {
    if (++came === CHILDREN) allCame.resolve();
    if (retries === 0) return allCame.promise.then(() => httpError(500, "Context size has been exceeded."));
    most = Math.max(most, ++open);
    await sleep(200);
    open--;
    return "ok";
  };
  const world = await createWorld({ Lead: lead, Child: child });
  const { events, outcome } = await world.run("Lead");
  expect([outcome.result, recoveriesIn(events)]).toEqual(["done", Array(CHILDREN).fill("server retry")]);
  expect(most).toBeLessThanOrEqual(CHILDREN / 2);
});

test.each([
  [false, expect.any(Number)],
  [true, null],
])("with isHosted %s, another request's progress counts as %s", (isHosted, since) => {
  const load = new ServerLoad();
  for (const span of ["first", "second"]) load.open(span, "1", { baseUrl: "http://a.test", isHosted }, 1000);
  load.open("elsewhere", "1", { baseUrl: "http://b.test", isHosted }, 1000);
  load.noteProgress("first");
  expect(["second", "elsewhere"].map((span) => load.msSinceQueueMoved(span))).toEqual([since, null]);
});
