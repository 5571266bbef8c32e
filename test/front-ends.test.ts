import { hostname } from "node:os";
import { expect, test } from "vitest";
import manifest from "../package.json" with { type: "json" };
import { install, runProgram } from "./library/install.ts";
import { bash, delegate } from "./support/calls.ts";
import { expectTraceOf, startCollector } from "./support/collector.ts";
import { expectWhole } from "./support/journal.ts";
import { connect } from "./support/mcp-client.ts";
import { fault, httpError, tries } from "./support/model.ts";
import { createWorld } from "./support/world.ts";

const throughMcp = async (world, name, args) => {
  const { client, use } = await connect(world);
  const { text } = await use(name, args);
  await client.close();
  await expect.poll(world.leftovers).toEqual([]);
  return text;
};

const FRONT_ENDS = {
  command: {
    run: async (world, task) => (await world.brood("run", task, "--agent", "general")).stdout,
    abort: (world, id) => world.brood("abort", id),
  },
  library: {
    run: async (world, task) =>
      (await runProgram(world, `print((await (await start({ task: "${task}", agent: "general" })).outcome).result);`))
        .printed,
    abort: (world, id) => runProgram(world, `await (await open("${id}")).abort();`),
  },
  mcp: {
    run: (world, task) => throughMcp(world, "delegate", { task }),
    abort: (world, id) => throughMcp(world, "agents", { action: "abort", agent: id }),
  },
};

const CLOCKS = ["time", "start", "end", "startTimeUnixNano", "endTimeUnixNano", "timeUnixNano", "workedMs"];
const CHANCE = ["binding", "tree", "pid", "since", "process.pid", "delayMs", "brood.recovery.delay_ms", "resource"];

/** Leaves out clocks and chance, and numbers ids by their first use, so that what points to what is still compared. */
function comparable(value, world) {
  const ids = [];
  const text = JSON.stringify(value, (key, item) => ([...CLOCKS, ...CHANCE].includes(key) ? undefined : item));
  const numbered = (id) => `id${ids.includes(id) ? ids.indexOf(id) : ids.push(id) - 1}`;
  return JSON.parse(text.replaceAll(world.folder, "").replace(/(?<!\.)\b[0-9a-f]{10,32}\b/g, numbered));
}

/** What `work` leaves behind through each front end, in a world of its own. */
async function recordsOf(script, work) {
  const records = [];
  for (const frontEnd of Object.values(FRONT_ENDS)) {
    const collector = await startCollector();
    const world = await createWorld(script, { env: collector.env });
    install(world);
    await work(world, frontEnd);
    const journal = await world.journal();
    expectWhole(journal);
    const status = JSON.parse((await world.brood("status", "--json")).stdout);
    const position = ({ spanId }) => journal.findIndex(({ span }) => span === spanId);
    const spans = collector.spans.toSorted((a, b) => position(a) - position(b));
    records.push({ journal, spans, comparable: comparable({ journal, status, spans }, world) });
  }
  const [command, library, mcp] = records;
  expect(library.comparable).toEqual(command.comparable);
  expect(mcp.comparable).toEqual(command.comparable);
  return command;
}

test("the command, the library and the MCP server leave the same journal, status and spans", async () => {
  const script = {
    Survey: [{ ...delegate("Look"), id: "one" }, { ...delegate("Break"), id: "two" }, "Surveyed"],
    Look: [tries(httpError(503), { ...bash("echo seen"), id: "three" }), "Seen"],
    Break: [httpError(400)],
  };
  const { journal, spans, comparable } = await recordsOf(script, async (world, { run }) => {
    expect(await run(world, "Survey")).toMatch(/^Surveyed\b/);
  });
  expectTraceOf(journal, spans);
  expect(comparable.status.agents.map(({ state }) => state)).toEqual(["succeeded", "succeeded", "failed"]);
});

test("each of them exports the spans that it closes when it aborts a killed run", async () => {
  const { journal, spans } = await recordsOf([fault("silent")], async (world, { abort }) => {
    const run = world.start("run", "--json", "Wait", { env: { OTEL_SDK_DISABLED: "true" } });
    const { run: id } = await run.event("model.started");
    run.kill("SIGKILL");
    await run.exited;
    await abort(world, id);
  });
  expectTraceOf(journal, spans);
  expect(journal.at(-1).status).toBe("aborted");
});

test("each start records its Brood, its host and the commit that was checked out then", async () => {
  const world = await createWorld(() => "Done", { git: true });
  const commits = [world.git("rev-parse", "HEAD").trim()];
  await world.run("Go");
  world.git("commit", "--quiet", "--allow-empty", "--message=Next");
  commits.push(world.git("rev-parse", "HEAD").trim());
  await world.brood("resume", "--message", "More");
  expect((await world.journal()).filter(({ type }) => type === "run.started")).toMatchObject(
    commits.map((commit) => ({ version: manifest.version, host: hostname(), commit })),
  );
  expect((await (await createWorld(["Done"])).run("Go")).events[0]).not.toHaveProperty("commit");
});
