import { expect, test } from "vitest";
import { acpWorld, begin } from "../orchestrator/runtimes/acp-world.ts";
import { bash } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

test("a question and an approval time out, and the model and the lines say so", async () => {
  const world = await createWorld(
    [[call("ask", { question: "Which?" }), bash("touch made")], ({ results }) => results.join("\n")],
    { settings: { timeouts: { ask: "200ms" }, permissions: { ask: ["bash"] } } },
  );
  await world.brood("run", "Go", "--detach");
  const { stdout } = await world.brood("wait");
  expect(stdout).toMatch(/^Nobody answered within 200 ms\. Decide.*\nThis call needs .* no person has refused it/);
  expect(world.exists("made")).toBe(false);
  expect((await world.brood("watch")).stdout).toMatch(/approval r\d timed out after 200ms/);
});

test("a pause stops a question's clock, and a resume starts it anew", async () => {
  const world = await createWorld([call("ask", { question: "Which?" }), ({ results }) => results[0]]);
  await world.brood("run", "Go", "--detach");
  await world.start("events", "--follow").event("request.opened");
  await world.brood("pause", "last");
  await world.brood("suspend");
  world.configure({ timeouts: { ask: "50ms" } });
  await world.brood("resume", "--detach");
  await world.start("events", "--follow").event("tool.ended", { replay: true });
  expect(JSON.parse((await world.brood("status", "--json")).stdout).requests).toHaveLength(1);
  await world.brood("unpause", "last");
  expect((await world.brood("wait")).stdout).toContain("Nobody answered within");
  expect(only(await world.journal(), "request.closed")).toMatchObject([{ request: "r1", timedOutMs: 50 }]);
});

test("an ACP agent is refused when time runs out, and is then told that no person said no", async () => {
  const options = [{ kind: "reject_once", name: "No", optionId: "no" }];
  const world = await acpWorld(
    [[begin("a", "rm x"), { toolCall: { toolCallId: "a" }, options }, "Denied"], ["I see"]],
    {
      settings: { timeouts: { ask: "100ms" } },
    },
  );
  await world.brood("run", "--detach", "--agent", "external", "Work");
  expect((await world.brood("wait")).status).toBe(0);
  expect(world.heard("outcome")).toEqual([{ outcome: "selected", optionId: "no" }]);
  expect(world.heard("prompt")[1]).toMatch(/rm x.*Time ran out/);
  expect(only(await world.journal(), "tool.ended")[0].result).toContain("Time ran out");
});
