import { expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { only } from "../support/journal.ts";
import { untilQuiet, watchdogsOf } from "../support/keep-alive.ts";
import { createWorld } from "../support/world.ts";

const warningsOf = async (world) => only(await world.journal(), "warning").map(({ message }) => message);
const AT_THE_END = { OTEL_BSP_SCHEDULE_DELAY: "600000" };
const busy = (seconds) => ({ status: 429, headers: { "retry-after": seconds } });

test("a watchdog waits for a busy collector, and then nothing says that spans are missing", async () => {
  const collector = await startCollector((number) => [busy("600"), busy("5")][number - 1]);
  const world = await createWorld(["Done"], { env: { ...collector.env, ...AT_THE_END } });
  await world.brood("run", "Go", "--keep-alive");
  await untilQuiet(world);
  expectTraceOf(await world.journal(), collector.spans);
  expect([await warningsOf(world), (await world.brood("status")).stderr]).toEqual([[], ""]);
});

test.for([
  ["a resume", (world) => world.brood("resume", "--message", "More")],
  ["SIGTERM", (world) => process.kill(watchdogsOf(world)[0], "SIGTERM")],
])("`wait` does not wait with the watchdog, and %s ends its wait", async ([name, end]) => {
  const collector = await startCollector((number) => [busy("600"), busy("200")][number - 1]);
  const world = await createWorld(["Done", "Again"], { env: { ...collector.env, ...AT_THE_END } });
  await world.brood("run", "Go", "--keep-alive");
  await expect.poll(() => collector.requests).toHaveLength(2);
  expect(await world.brood("wait")).toMatchObject({ status: 0, stderr: expect.stringContaining("incomplete") });
  await end(world);
  await untilQuiet(world);
  expect((await world.brood("status")).stderr.includes("incomplete")).toBe(name === "SIGTERM");
});

test("spans that never arrived are named until `brood trace` has sent them", async () => {
  let refusal = { status: 401 };
  const collector = await startCollector(() => refusal);
  const world = await createWorld(["Done"], { env: { ...collector.env, ...AT_THE_END } });
  await world.brood("run", "Go", "--keep-alive");
  await untilQuiet(world);
  const loss = /3 spans did not arrive.*401/;
  expect(await warningsOf(world)).toEqual([expect.stringMatching(loss)]);
  expect((await world.brood("status")).stderr).toMatch(loss);
  expect((await world.brood("watch", "--all")).stdout).toContain("OpenTelemetry is incomplete");
  refusal = undefined;
  await world.brood("trace");
  expect((await world.brood("status")).stderr).toBe("");
});

test("a detached run warns that the console exporter has nowhere to print", async () => {
  const world = await createWorld(["Done"], { env: { OTEL_TRACES_EXPORTER: "console" } });
  expect((await world.brood("run", "Go", "--detach")).stderr).toContain("console exporter prints nothing");
});

test("a run with no OTEL_* variable and no notify loads the code of neither", async () => {
  const hook = `import { registerHooks } from "node:module"; import { appendFileSync } from "node:fs";
    registerHooks({ load(url, context, next) {
      const loaded = next(url, context);
      appendFileSync(new URL("loaded", import.meta.url), String(loaded.source ?? ""));
      return loaded;
    } });`;
  const world = await createWorld(["Done"], { files: { "hook.mjs": hook } });
  await world.brood("run", "Go", { env: { NODE_OPTIONS: `--import=${world.cwd}/hook.mjs` } });
  const has = (text) => world.read("loaded").includes(text);
  expect(["run.started", "opentelemetry.js.api", "notices were"].map(has)).toEqual([true, false, false]);
});
