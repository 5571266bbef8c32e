import { join } from "node:path";
import { expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { only } from "../support/journal.ts";
import { call, httpError, tries } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld, ROOT } from "../support/world.ts";
import { startJaeger } from "./jaeger.ts";

const script = {
  Lead: [call("delegate", { task: "Child" }), "Finished"],
  Child: [tries(httpError(500), call("bash", { command: "echo $TRACEPARENT" })), "Seen"],
};

needs("jaeger-all-in-one")("Jaeger holds a run as one tree, with a killed worker's spans and recovery", async () => {
  const jaeger = await startJaeger();
  const hangs = { ...script, Child: [call("bash", { command: "sleep 600" }), "Back"] };
  const world = await createWorld(hangs, { env: jaeger.env });
  const run = world.start("run", "--json", "Lead");
  await run.event("tool.started", { tool: "bash" });
  process.kill((await run.event("attempt.started", { agent: "1.1" })).pid, "SIGKILL");
  const { status, stderr } = await run.exited;
  expect(status).toBe(0);
  expect(stderr).not.toContain("brood trace");

  const events = run.events();
  const read = () => jaeger.spansOf(events[0].traceId);
  await expect.poll(read).toHaveLength(events.filter(({ span }) => span).length / 2);
  const spans = await read();
  expectTraceOf(events, spans);
  const failed = spans.filter(({ tags }) => tags.error).map(({ name }) => name);
  expect(failed.sort()).toEqual(["execute_tool bash", "invoke_agent general"]);
  expect(spans.flatMap(({ logs }) => logs)).toEqual(["recovery: restart after crash"]);
});

needs("otel-tui", "tmux").for(["http/protobuf", "grpc"])(
  "otel-tui shows a run that is sent as %s",
  async (protocol) => {
    const world = await createWorld(script);
    const [http, grpc] = [await freePort(), await freePort()];
    const flags = ["--host", "127.0.0.1", "--http", http, "--grpc", grpc, "--disable-internal-metrics"];
    const viewer = openTerminal(world, flags, { program: ["otel-tui"], columns: 200, rows: 50 });
    await expect.poll(async () => (await fetch(`http://127.0.0.1:${http}`)).status).toBe(404);

    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${protocol === "grpc" ? grpc : http}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_METRICS_EXPORTER: "otlp",
    };
    const { status, stderr } = await world.start("run", "Lead", { env }).exited;
    expect(status).toBe(0);
    expect(stderr).not.toContain("OpenTelemetry");
    await viewer.shows("brood");
    viewer.press("Enter");
    await viewer.shows(/invoke_workflow brood.*invoke_agent lead.*execute_tool delegate.*invoke_agent gen/s);
    viewer.press("Escape");
    await viewer.shows("Metrics");
    viewer.press("Tab");
    await viewer.shows("brood.recoveries");
  },
);

test("`brood trace` sends what a live export sent, and a command sees its own span", async () => {
  const [live, later] = [await startCollector(), await startCollector()];
  const world = await createWorld(script, { env: live.env });
  const { events } = await world.run("Lead");
  expectTraceOf(events, live.spans);
  const [bash] = only(events, "tool.ended", { tool: "bash" });
  expect(bash.result).toContain(`00-${events[0].traceId}-${bash.span}-01`);

  const { status, stdout } = await world.brood("trace", { env: later.env });
  expect(status).toBe(0);
  expect(stdout).toBe(`Exported ${live.spans.length} spans of run ${events[0].run} as trace ${events[0].traceId}\n`);
  const comparable = ({ spans }) => spans.map(({ resource: _, ...span }) => span);
  expect(comparable(later)).toEqual(comparable(live));

  const refusing = await startCollector(() => ({ status: 401 }));
  const failed = await world.brood("trace", { env: refusing.env });
  expect(failed).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("401") });
  const unset = await world.brood("trace", { env: { OTEL_EXPORTER_OTLP_ENDPOINT: "" } });
  expect(unset).toMatchObject({ status: 2, stderr: expect.stringContaining("No collector is set") });
});

test("a supervisor that is killed and resumed leaves one whole trace", async () => {
  const collector = await startCollector();
  const hangs = { ...script, Child: [call("bash", { command: "sleep 600" }), "Back"] };
  const world = await createWorld(hangs, { env: collector.env });
  const run = world.start("run", "--json", "Lead", { env: { OTEL_BSP_SCHEDULE_DELAY: "600000" } });
  await run.event("tool.started", { tool: "bash" });
  run.kill("SIGKILL");
  await run.exited;
  expect(collector.spans).toEqual([]);
  expect(await world.brood("resume")).toMatchObject({ status: 0, stdout: "Finished\n" });
  expectTraceOf(await world.journal(), collector.spans);
});

test("the console exporter leaves standard output to the answer", async () => {
  const world = await createWorld({ Lead: ["Finished"] }, { env: { OTEL_TRACES_EXPORTER: "console" } });
  const { stdout, stderr } = await world.brood("run", "Lead");
  expect(stdout).toBe("Finished\n");
  expect(stderr).toContain("invoke_workflow brood");
});

test("a hanging collector does not keep a host program alive", async () => {
  const { url, requests } = await startCollector(() => "hang");
  const world = await createWorld(
    {},
    { env: { OTEL_EXPORTER_ZIPKIN_ENDPOINT: url, OTEL_EXPORTER_ZIPKIN_TIMEOUT: "0" } },
  );
  world.write(
    "host.mjs",
    `import { sendLive } from ${JSON.stringify(join(ROOT, "tracing/send-live.ts"))};
    import { exportSettings } from ${JSON.stringify(join(ROOT, "protocol/telemetry/settings.ts"))};
    import { createStory } from ${JSON.stringify(join(ROOT, "test/support/story.ts"))};
    const story = createStory();
    const endRun = story.run();
    story.attempt("1")();
    process.stdin.on("end", endRun).resume();
    console.log(await sendLive(story.view, exportSettings(process.env), { after: 0, folder: "notes", graceMs: 100 }));`,
  );
  const host = world.spawn([process.execPath, "host.mjs"], { input: null });
  await expect.poll(() => requests).toHaveLength(1);
  host.child.stdin.end();
  expect(await host.exited).toMatchObject({ status: 0, stdout: expect.stringContaining("brood trace r1") });
});

test("aborting a run whose supervisor died sends all its spans", async () => {
  const collector = await startCollector();
  const world = await createWorld([call("bash", { command: "sleep 600" })]);
  const run = world.start("run", "--json", "Hang");
  await run.event("tool.started");
  run.kill("SIGKILL");
  await run.exited;
  expect((await world.brood("abort", "last", { env: collector.env })).status).toBe(0);
  expect(collector.spans.map(({ name }) => name).sort()).toEqual([
    expect.stringMatching(/^chat/),
    "execute_tool bash",
    "invoke_agent lead",
    "invoke_workflow brood",
    "invoke_workflow brood",
  ]);
});

test("a command is told the sampler's verdict, and a wrong variable is named as the run starts", async () => {
  const collector = await startCollector();
  const world = await createWorld([call("bash", { command: "echo $TRACEPARENT" }), "Done"], { env: collector.env });
  const env = { TRACEPARENT: `00-${"ab".repeat(16)}-${"cd".repeat(8)}-01`, OTEL_TRACES_SAMPLER: "Always_Off" };
  const run = world.start("run", "--json", "Go", { env: { ...env, OTEL_EXPORTER_OTLP_TIMEOUT: "10s" } });
  const { stderr } = await run.exited;
  expect(only(run.events(), "tool.ended")[0].result).toMatch(/^00-(ab){16}-\w{16}-00/);
  expect(collector.spans).toEqual([]);
  expect(stderr).toContain("OTEL_EXPORTER_OTLP_TIMEOUT is ignored");
  expect(stderr).not.toContain("incomplete");
});

test("a fork's span links to the run that it comes from, and a loss is in the journal", async () => {
  const collector = await startCollector((number) => number === 1 && { status: 400 });
  const world = await createWorld([call("bash", { command: "until [ -e go ]; do sleep 0.05; done" }), "One", "Two"]);
  const env = { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "0" };
  const run = world.start("run", "--json", "Go", { env });
  expect((await run.event("warning")).message).toMatch(/^1 span did not arrive: the collector answered 400/);
  world.write("go", "");
  await run.exited;
  const events = run.events();
  expect((await world.brood("fork", "last", "--at", `${events.at(-1).seq}`, "--message", "More", { env })).status).toBe(
    0,
  );
  expect(collector.named("invoke_workflow")[1].links).toMatchObject([
    { traceId: events[0].traceId, spanId: events[0].span },
  ]);
});

test("a run that is kept alive sends its spans though its supervisor dies after the run's end", async () => {
  const collector = await startCollector((number) => number === 1 && "hang");
  const env = { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "600000" };
  const world = await createWorld([call("bash", { command: "until [ -e go ]; do sleep 0.05; done" }), "Done"], { env });
  await world.brood("run", "Go", "--keep-alive");
  const [{ pid }] = await world.journal();
  world.write("go", "");
  await expect.poll(() => collector.requests).toHaveLength(1);
  process.kill(pid, "SIGKILL");
  await expect.poll(() => collector.spans).toHaveLength(5);
  expectTraceOf(await world.journal(), collector.spans);
});

test("a detached run keeps in its journal what did not arrive", async () => {
  const collector = await startCollector(() => ({ status: 401 }));
  const world = await createWorld(["Done"], { env: { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "600000" } });
  await world.brood("run", "Go", "--detach");
  const warnings = async () => only(await world.journal(), "warning").map(({ message }) => message);
  await expect.poll(warnings).toEqual([expect.stringMatching(/3 spans did not arrive.*401.*brood trace/)]);
});
