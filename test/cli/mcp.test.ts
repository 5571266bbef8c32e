import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { connect } from "../support/mcp-client.ts";
import { call } from "../support/model.ts";
import { BROOD, createWorld } from "../support/world.ts";

const bash = (command) => call("bash", { command });
const gated = bash("until [ -e go ]; do sleep 0.05; done");

const runsOf = async (world) => JSON.parse((await world.brood("ls", "--json")).stdout);

test.each([
  ["that begins with initialize", {}],
  ["of the stateless revision", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
])("a client %s gets the answer, each call below as progress, and its own trace", async (_, options) => {
  const collector = await startCollector();
  const world = await createWorld(
    { Survey: [call("delegate", { task: "Look" }), "surveyed"], Look: [bash("echo one"), "seen"] },
    { env: collector.env },
  );
  const { client, use } = await connect(world, [], options);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["delegate", "agents", "status"]);
  expect(tools[0].description).toContain("- scout: ");

  const [traceId, parentSpanId, lines] = ["ab".repeat(16), "cd".repeat(8), []];
  const { blocks, id } = await use(
    "delegate",
    { task: "Survey" },
    { _meta: { traceparent: `00-${traceId}-${parentSpanId}-01` }, onprogress: ({ message }) => lines.push(message) },
  );
  await client.close();

  expect(blocks[0].text).toBe("surveyed");
  expect(lines.join("\n")).toMatch(/\[1 general\] delegate.*\[1\.1 general\] bash.*echo one/s);
  expect(await runsOf(world)).toMatchObject([{ run: id, status: "succeeded" }]);
  expectTraceOf(await world.journal(), collector.spans);
  expect(collector.named("invoke_workflow")).toMatchObject([{ traceId, parentSpanId }]);
});

test("a background task outlives waits that time out or are cancelled, and is reported once", async () => {
  const world = await createWorld([gated, ({ messages }) => `Heard: ${messages.at(-1).text}`, "continued"]);
  const { use } = await connect(world);
  const { id } = await use("delegate", { task: "Take long", background: true });
  await expect.poll(async () => (await use("status", { agent: id })).text).toMatch(/running.*\(tool\): bash/s);

  expect(await use("agents", { action: "wait", agent: id, timeout: 0.05 })).toMatchObject({
    text: expect.stringContaining("still running"),
    isError: false,
  });
  await expect(use("agents", { action: "wait" }, { timeout: 100 })).rejects.toThrow(/timed out/);
  await use("agents", { action: "send", agent: id, message: "Hurry" });
  world.write("go", "");
  expect((await use("agents", { action: "wait" })).text).toMatch(/^Heard: .*Hurry/s);
  expect((await use("agents", { action: "wait" })).text).toBe("No agent of yours is at work.");

  await use("agents", { action: "send", agent: id, message: "One more thing" });
  expect((await use("agents", { action: "wait" })).text).toMatch(/^continued/);
  expect((await use("agents", { action: "list" })).text).toMatch(new RegExp(`^${id} general \\(succeeded.*Take long$`));
});

test("a client labels, places, pauses and interrupts its agent, and is told of the pause", async () => {
  const script = { Outer: [call("delegate", { task: "Inner" }), "done"], Inner: [gated, "freed"] };
  const world = await createWorld(script, { files: { "web/a.js": "" } });
  const { use } = await connect(world);
  const options = { label: "tidy web", cwd: "web", model: "scripted/small", maxTokens: 100_000 };
  const { id: agent } = await use("delegate", { task: "Outer", background: true, ...options });
  const act = async (action, more) => (await use("agents", { action, agent, ...more })).text;
  await expect.poll(async () => (await use("status", { agent })).text).toMatch(/1 general \(tidy web\).*: bash/s);

  expect(await act("abort", { inside: "1.1" })).toContain("takes no `inside`");
  await act("pause", { inside: "1.1" });
  expect(await act("interrupt", { inside: "1.1", message: "Skip it" })).toMatch(/is interrupted.*is paused/);
  expect(await act("wait", { timeout: 0.05 })).toMatch(/^Agent \w+ can get no further: 1\.1 .* `unpause`/);
  await act("unpause");
  expect(await act("wait")).toMatch(/^done/);
  expect(only(await world.journal(), "agent.created", { agent: "1" })).toMatchObject([options]);
  expect(world.model.requests.at(-2).messages.at(-1).text).toContain("Skip it");
});

test("cancelling a delegate call aborts its run, and so does the abort action", async () => {
  const world = await createWorld([gated]);
  const { use, untilCommand } = await connect(world);
  const cancel = new AbortController();
  await untilCommand("delegate", { task: "First" }, { signal: cancel.signal });
  cancel.abort();
  expect((await world.brood("wait")).stderr).toContain("was aborted");

  const { id } = await use("delegate", { task: "Second", background: true });
  expect(await use("agents", { action: "abort", agent: id })).toMatchObject({
    text: expect.stringContaining(`Agent ${id} was aborted`),
    isError: false,
  });
});

test("a client that goes away leaves its runs suspended and exported, and can take them up later", async () => {
  const collector = await startCollector();
  const world = await createWorld([gated, "finished"], { env: collector.env });
  const { client, use, untilCommand } = await connect(world);
  await use("delegate", { task: "Behind", background: true });
  await untilCommand("delegate", { task: "In front" });
  await client.close();

  await expect.poll(world.leftovers).toEqual([]);
  const runs = await runsOf(world);
  expect(runs.map(({ status }) => status)).toEqual(["suspended", "suspended"]);
  for (const { run } of runs) expectWhole(await world.journal(run));
  expect(collector.named("invoke_workflow")).toHaveLength(2);

  const later = await connect(world);
  const agent = runs[0].run;
  expect((await later.use("agents", { action: "wait", agent })).text).toMatch(/suspended.*went away/);
  await later.use("agents", { action: "send", agent, message: "Go on" });
  expect((await later.use("agents", { action: "wait", agent })).text).toMatch(/^finished/);
});

test("a signal suspends the runs and answers their calls, and standard output holds only protocol", async () => {
  const world = await createWorld([gated], {
    env: { OTEL_TRACES_EXPORTER: "console" },
    files: { ".brood/config.yaml": "worktreeSetup: npm ci" },
  });
  const server = world.start("mcp", { input: null });
  const send = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "test", version: "1" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
  server.child.stdin.write("not JSON\n");
  const params = { name: "delegate", arguments: { task: "Wait" }, _meta: { progressToken: 0 } };
  send({ id: 2, method: "tools/call", params });
  await server.printed(/bash until/);
  server.kill("SIGTERM");

  const { status, stdout, stderr } = await server.exited;
  const messages = parseLines(stdout);
  expect(status).toBe(143);
  expect(messages.filter(({ jsonrpc }) => jsonrpc !== "2.0")).toEqual([]);
  expect(messages.at(-1)).toMatchObject({ id: 2, result: { isError: true } });
  expect(stderr).toMatch(/brood trust.*brood resume.*invoke_workflow/s);
  expect((await world.journal()).at(-1)).toMatchObject({ status: "suspended", cause: "signal" });
  expect(world.leftovers()).toEqual([]);
});

test("the server's flags bind every run, and a wrong call gets an error that names its fault", async () => {
  const world = await createWorld({ Write: [call("write", { path: "a", content: "" })], Other: [gated] });
  const other = world.start("run", "--json", "Other");
  const { run } = await other.event("tool.started");
  const { use } = await connect(world, ["--read-only"]);

  const failed = await use("delegate", { task: "Write" });
  expect(failed).toMatchObject({
    isError: true,
    text: expect.stringMatching(/failed.*bad_request.*write a \(error\)/s),
  });
  expect(world.exists("a")).toBe(false);

  for (const [tool, args, fault] of [
    ["delegate", {}, /task/],
    ["delegate", { task: " " }, /empty/],
    ["delegate", { task: "Go", workdir: "web" }, /no "workdir", only task, agent/],
    ["delegate", { task: "Go", agent: "nobody" }, /nobody/],
    ["delegate", { task: "Go", isolation: "worktree" }, /read-only/],
    ["delegate", { task: "Go", schema: { type: "string", pattern: "(" } }, /schema/i],
    ["agents", { action: "abort" }, /needs an `agent`/],
    ["agents", { action: "send", agent: failed.id }, /message is empty/],
    ["agents", { action: "merge", agent: failed.id }, /read-only/],
    ["agents", { action: "send", agent: run, message: "Write" }, /another process/],
    ["status", { agent: "1.2" }, new RegExp(`Yours are: ${failed.id}`)],
  ]) {
    expect(await use(tool, args)).toMatchObject({ isError: true, text: expect.stringMatching(fault) });
  }
  expect(await runsOf(world)).toHaveLength(2);
  expect(await world.brood("mcp", "--timeout", "soon")).toMatchObject({ status: 2, stdout: "" });
});

test("an isolated agent's answer fits its schema, and its work arrives only by merge, again and again", async () => {
  const write = (content) => call("write", { path: "note.txt", content });
  const world = await createWorld([write("one"), "prose", '{"n":1}', write("two"), '{"n":2}'], { git: true });
  const { use } = await connect(world);
  const schema = { type: "object", required: ["n"] };
  const { blocks, text, id: agent } = await use("delegate", { task: "Note it", isolation: "worktree", schema });
  expect(JSON.parse(blocks[0].text)).toEqual({ n: 1 });
  expect([text, world.exists("note.txt")]).toEqual([expect.stringContaining(`brood/${agent}/1`), false]);

  await use("agents", { action: "merge", agent });
  expect(world.read("note.txt")).toBe("one");
  await use("agents", { action: "send", agent, message: "Change it" });
  await use("agents", { action: "wait", agent });
  // Another server must know how far the first had merged.
  await (await connect(world)).use("agents", { action: "merge", agent });
  expect(world.read("note.txt")).toBe("two");
  expect(only(await world.journal(), "changes.merged").map(({ files }) => files)).toEqual(
    ["added", "modified"].map((change) => [{ path: "note.txt", change }]),
  );
  expect((await runsOf(world))[0].status).toBe("succeeded");
});

test("a merge that a stored run noted beside its journal is not made again", async () => {
  const write = (content) => call("write", { path: "note.txt", content });
  const world = await createWorld([write("one"), "ok", write("two"), "ok"], { git: true });
  const { use } = await connect(world);
  const { id: agent } = await use("delegate", { task: "Note it", isolation: "worktree" });
  const [folder] = readdirSync(join(world.store, "runs"));
  world.write(join(world.store, "runs", folder, "merged"), world.git("rev-parse", `brood/${agent}/1`).trim());
  world.write("note.txt", "one");

  await use("agents", { action: "send", agent, message: "Change it" });
  await use("agents", { action: "wait", agent });
  await use("agents", { action: "merge", agent });
  expect(world.read("note.txt")).toBe("two");
});

test("real Pi, set up by the manual's line, delegates in the background and waits", async () => {
  const world = await createWorld(
    {
      "Use Brood": [
        call("mcp__brood__delegate", { task: "Count", background: true }),
        call("mcp__brood__agents", { action: "wait" }),
        ({ results }) => `Brood said: ${results[0]}`,
      ],
      Count: [bash("echo $((6 * 7))"), ({ results }) => results[0]],
    },
    { api: "anthropic", env: { PI_OFFLINE: "1" } },
  );
  const scripted = { baseUrl: world.model.url, api: "anthropic-messages", apiKey: "none", models: [{ id: "model" }] };
  world.write(join(world.home, ".pi/agent/models.json"), JSON.stringify({ providers: { scripted } }));
  const pi = (...args) => world.spawn(["pi", ...args]).exited;

  expect(await pi("mcp", "add", "brood", "--exposure", "direct", "--", ...BROOD, "mcp")).toMatchObject({ status: 0 });
  const { stdout, stderr } = await pi("--model", "scripted/model", "--print", "Use Brood");
  expect(stdout, stderr).toMatch(/^Brood said: 42/);
  expect(only(await world.journal(), "run.ended")).toMatchObject([{ status: "succeeded" }]);
  await expect.poll(world.leftovers).toEqual([]);
});

test("a request that is too large gets an error, and the server goes on", async () => {
  const { use } = await connect(await createWorld());
  await expect(use("delegate", { task: '"}'.repeat(6_000_000) })).rejects.toThrow("over the limit of 16 MB");
  expect((await use("status")).text).toBe("You have started no agent.");
});
