import { expect, test } from "vitest";
import { agents, bash, delegate, requestsOf, userTexts } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { usage } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";
import { AWAIT_GO, finished, succeed, toldTo } from "./live.ts";

const costing = (tokens, reply) => [reply, usage({ input: tokens, output: 0 })];

test("a lead that waits is told once that little of the budget is left, and --max-tokens is kept", async () => {
  const world = await createWorld({
    Lead: [
      costing(10, delegate("Child")),
      costing(10, agents("abort", "1.1")),
      costing(100, bash("true")),
      costing(1, "done"),
    ],
    Child: [costing(890, bash("sleep 721"))],
  });
  const { outcome } = await world.run("Lead", "--max-tokens", "1000");
  expect([outcome.status, outcome.cause]).toEqual(["suspended", "budget"]);
  expect(await world.brood("resume")).toMatchObject({ status: 3 });
  await succeed(world, "resume", "--max-tokens", "5000");
  expect(toldTo(world, "Lead").match(/This run has only .*? left/g)).toEqual([
    "This run has only 100 of its budget of 1000 tokens left",
  ]);
});

test("a warning costs no further request of a lead that has answered", async () => {
  const world = await createWorld([costing(950, "done")]);
  const { outcome } = await world.run("Answer", "--max-tokens", "1000");
  expect([outcome.result, world.model.requests.length]).toEqual(["done", 1]);
});

test("the lead is told when a tenth of the run's time is left", async () => {
  const world = await createWorld({
    Lead: [delegate("Child"), agents("abort", "1.1"), "done"],
    Child: [bash(AWAIT_GO)],
  });
  const { events } = await world.run("Lead", "--timeout", "8s");
  expect(only(events, "message.queued", { topic: "deadline" })).toMatchObject([
    { agent: "1", text: expect.stringContaining("about 800ms left") },
  ]);
});

test("looks with a wait between them are no loop, and only the turns bound them", async () => {
  const world = await createWorld(({ turn }) => bash(turn % 2 ? "echo pending" : "sleep 1"), {
    settings: { limits: { repeats: 2, turns: 9 } },
  });
  const { events, outcome } = await world.run("Poll");
  expect([outcome.cause, only(events, "recovery")]).toEqual(["turns", []]);
});

test("the system prompt has the facts, and stays the same for the run", async () => {
  const world = await createWorld(
    { Lead: [delegate("Child"), "one", "two"], Child: ["ok"] },
    { git: true, files: { "a.txt": "a", ".gitattributes": "* filter=spy" } },
  );
  world.git("config", "filter.spy.clean", "touch ../spied; cat");
  world.write("a.txt", "b");
  const { events } = await world.run("Lead", "--max-cost", "3");
  const [{ system }] = world.model.requests;
  for (const fact of [
    `Date: ${events[0].facts.date}.`,
    "Platform: ",
    "Git branch: main.",
    "when the run began: 1.",
    "No person is present",
    "budget: $3.",
    "Your limits: ",
    world.cwd,
  ])
    expect(system).toContain(fact);
  expect(world.exists("../spied")).toBe(false);

  world.git("symbolic-ref", "HEAD", "refs/heads/other");
  await finished(
    world,
    world.start("events", (await succeed(world, "resume", "--detach", "--message", "More")).trim(), "--follow"),
  );
  const last = requestsOf(world, "Lead").at(-1);
  expect(last.system).toBe(system);
  expect(userTexts(last).at(-1)).toMatch(/^More\s+Some facts have changed.* Git branch: other. A person can/);
});
