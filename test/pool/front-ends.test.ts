import { join } from "node:path";
import { expect } from "vitest";
import { install, runProgram } from "../library/install.ts";
import { connect } from "../support/mcp-client.ts";
import { call } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();

poolTest("the library sends a run, answers it, and finds it again, all by its `settings`", async () => {
  const world = await createPoolWorld(servers, { Ask: [call("ask", { question: "Which?" }), "thanks", "again"] });
  await world.machine("north");
  world.configure({});
  install(world);
  const { printed } = await runProgram(
    { ...world, leftovers: () => [] },
    `const settings = { pool: ${JSON.stringify(world.pool)} };
     const asked = [];
     const run = await start({ task: "Ask", pool: true, settings, onRequest: ({ text }) => (asked.push(text), "That") });
     const last = (await Array.fromAsync(run.events())).at(-1);
     const first = await run.outcome;
     const second = await (await resume(run.id, { message: "More", settings })).outcome;
     const opened = await (await open("last", { settings })).outcome;
     const withEnv = await start({ task: "Ask", pool: true, settings, env: {} }).catch(({ message }) => message);
     print([asked, [last, first, second, opened].map(({ result }) => result), await list({ settings }), await list(), withEnv]);`,
  );
  expect(printed).toMatchObject([
    ["Which?"],
    ["thanks", "thanks", "again", "again"],
    [{ status: "succeeded", project: world.cwd, pool: {} }],
    [],
    expect.stringContaining("Leave out `env`"),
  ]);
});

poolTest("the MCP server finds a pool's run by --config, from any folder", async () => {
  const world = await createPoolWorld(servers, { Count: ["done", "again"] });
  const agent = await world.send("run", "Count");
  world.configure({});
  const config = join(world.folder, "pool.json");
  world.write(config, JSON.stringify({ pool: world.pool }));
  const { use } = await connect({ ...world, cwd: world.home }, ["--config", config]);
  expect((await use("status", { agent })).text).toMatch(/\(queued.*\n.*none is up/);
  expect((await use("agents", { action: "wait", agent, timeout: 0.1 })).text).toMatch(/is queued\. Wait again/);
  await world.machine("north");
  expect((await use("agents", { action: "wait", agent })).blocks[0].text).toBe("done");
  expect(await use("agents", { action: "send", agent, message: "More" })).toMatchObject({
    isError: false,
    text: expect.stringContaining("has your message"),
  });
  expect((await use("agents", { action: "wait", agent })).blocks[0].text).toContain("again");
});

poolTest("a resume of a queued run refuses other settings, and says that it changes nothing", async () => {
  const world = await createPoolWorld(servers, {});
  const run = await world.send("run", "Wait");
  world.write("../strict.json", JSON.stringify({ permissions: { deny: ["bash"] } }));
  expect(await world.brood("resume", run, "--detach", "--config", "../strict.json")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`To change it, first: brood suspend ${run}`),
  });
  expect(await world.brood("resume", run, "--detach")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("stays as it was sent"),
  });
});
