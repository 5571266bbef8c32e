import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, delegate, requestsOf, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { call } from "../../support/model.ts";
import { createWorld, ROOT } from "../../support/world.ts";
import { extended } from "./extended.ts";

const EXAMPLES = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions");
const warningsOf = (events) => only(events, "warning").map(({ message }) => message);

async function withPis(script, ...examples) {
  const world = await createWorld(script);
  for (const name of examples) cpSync(join(EXAMPLES, name), join(world.home, ".pi/agent/extensions", name));
  return world;
}

test("Pi's own examples keep their tools and hooks in a child, and what is off is named once", async () => {
  const calls = [call("todo", { action: "add", text: "Paint" }), bash("sudo true"), write(".env")];
  const world = await withPis(
    { Lead: [delegate("Child"), "done"], Child: [calls, "done"] },
    ...["todo.ts", "permission-gate.ts", "protected-paths.ts", "prompt-customizer.ts", "snake.ts", "minimal-mode.ts"],
  );
  const { events } = await world.run("Lead");
  const { results, system } = requestsOf(world, "Child").at(-1);
  expect(results).toEqual([/Paint/, /blocked/, /protected/].map((text) => expect.stringMatching(text)));
  expect(system).toContain("Use `edit` for precise");
  expect(warningsOf(events)).toEqual(
    [/minimal-mode\.ts is off.*part of Pi/, /snake\.ts .*the command \/snake/, /todo\.ts .*its drawing.*\/todos/].map(
      (text) => expect.stringMatching(text),
    ),
  );
});

test.each(["ssh.ts", "tool-override.ts"])(
  "%s, which may confine the tools and cannot load, stops the run",
  async (name) => {
    const { status, stderr } = await (await withPis([], name)).brood("run", "Go");
    expect([status, stderr]).toEqual([2, expect.stringMatching(/may be a guard.*importFrom/s)]);
  },
);

test("session_start may add a tool and switch another off, and input may take a prompt", async () => {
  const world = await extended(
    [[call("late", {}), bash("touch made")], "done"],
    `brood.on("session_start", () => {
      tool("late", async () => text((await brood.exec("echo", ["here"])).stdout));
      brood.setActiveTools(brood.getActiveTools().filter((name) => name !== "bash"));
    });
    brood.on("input", ({ text }) => ({ action: text === "ping" ? "handled" : "continue" }));`,
  );
  await world.run("Go");
  expect(world.model.requests[1].results).toEqual(["here\n", "An extension has switched bash off."]);
  expect([(await world.run("ping")).outcome.cause, world.model.requests.length]).toEqual(["hook", 2]);
});

test("a guard whose session_start fails does not go on half set up", async () => {
  const world = await extended(
    [],
    'brood.on("session_start", () => fs.readFileSync("list")); brood.on("tool_call", () => {});',
  );
  expect((await world.run("Go")).outcome).toMatchObject({
    cause: "setup",
    message: expect.stringContaining("session_start"),
  });
});

test("a guard learns that the project is trusted, and nothing commits when an agent ends", async () => {
  const guard = `import { Value } from "typebox/value";
    export default (pi) => pi.on("tool_call", (_, ctx) => ({ block: Value.Equal(ctx.isProjectTrusted(), true) }));`;
  const world = await withPis([write("made"), "done"], "auto-commit-on-exit.ts");
  world.write(".pi/extensions/guard.ts", guard);
  await world.brood("trust");
  expect(warningsOf((await world.run("Go")).events)).toEqual([expect.stringContaining("session_shutdown")]);
  expect(world.exists("made")).toBe(false);
});
