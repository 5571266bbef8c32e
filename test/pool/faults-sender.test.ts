import { expect } from "vitest";
import { only } from "../support/journal.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, trialTest } from "../support/pool-trial.ts";
import { startProxies } from "../support/proxy.ts";

const servers = useServers();

/**
 * Gives the command again and again, and kills it one statement or call later each time, until it gets through. The
 * server still gets that last one. `after` follows each.
 */
async function killAtEachStep(trial, args, { from = /./s, after = async () => {} } = {}) {
  const proxies = await startProxies(servers, trial.pool);
  trial.write("../proxied.json", JSON.stringify({ pool: proxies.pool }));
  for (let last = 1; ; last++) {
    const sender = trial.start(...args, "--detach", "--config", "../proxied.json");
    let steps = 0;
    const step = (isStep) => (text) => {
      if ((steps > 0 || from.test(text)) && isStep.test(text) && ++steps === last) sender.kill("SIGKILL");
    };
    proxies.database.watch(step(/./s));
    proxies.temporal.watch(step(/default/)); // Each call names its namespace.
    const { status, signal, stderr } = await sender.exited;
    if (!signal) expect(status, stderr).toBe(0);
    await after();
    if (!signal) return last - 1;
  }
}

async function untilNoWorkflowRuns(trial) {
  const query = `TaskQueue = '${trial.pool.queue}' AND ExecutionStatus = 'Running'`;
  const count = () =>
    trial.spawn(["temporal", "workflow", "count", "-q", query, "--address", trial.pool.temporal]).exited;
  await expect.poll(async () => (await count()).stdout.trim(), { interval: 500 }).toBe("Total: 0");
}

trialTest("a sender that dies at any point leaves a whole run or none", async () => {
  const trial = await createTrial(servers, {
    script: { Read: [{ tool: "read", args: { path: "a.txt" } }, ({ results }) => results[0]] },
  });
  await trial.machine("north");
  let version = 0;
  // So that each has a project to upload.
  const after = async () => trial.write("a.txt", `version ${++version}\n`);
  await after();
  const deaths = await killAtEachStep(trial, ["run", "Read", "--pool"], { after });
  await untilNoWorkflowRuns(trial);
  const runs = await trial.sql("SELECT key FROM brood.runs");
  expect(runs.length).toBeGreaterThan(1);
  expect(deaths).toBeGreaterThan(runs.length + 5);
  for (const { key } of runs) {
    const events = await trial.expectOver(key, { notices: ["succeeded"] });
    expect(only(events, "tool.ended")[0].result).toMatch(/version \d+/);
  }
});

trialTest("a resume that dies at any point is made whole or not at all", async () => {
  const trial = await createTrial(servers, { script: { Greet: () => "hello" } });
  await trial.machine("north");
  const run = await trial.send("run", "Greet");
  const after = () =>
    expect.poll(() => trial.rowOf(run)).toMatchObject({ due: null, request: null, is_delivered: true });
  await after();
  const deaths = await killAtEachStep(trial, ["resume", run, "--message", "Once more"], { from: /BEGIN/, after });
  await untilNoWorkflowRuns(trial);
  const starts = only(await trial.eventsOf(run), "run.started").length;
  const events = await trial.expectOver(run, { notices: Array(starts).fill("succeeded") });
  expect(starts).toBeGreaterThan(2);
  expect(deaths).toBeGreaterThan(starts);
  expect(only(events, "agent.continued")).toHaveLength(starts - 1);
});

trialTest("a command that is killed while it holds a run does not turn the next one away", async () => {
  const trial = await createTrial(servers);
  await trial.machine("north");
  const run = await trial.send("run", "Touch");
  await trial.ok("wait", run);
  const proxies = await startProxies(servers, trial.pool);
  trial.write("../proxied.json", JSON.stringify({ pool: proxies.pool }));
  const killWhileHolding = async () => {
    const release = proxies.database.holdBack(/SET held_until = NULL/);
    const command = trial.start("merge", run, "--branch", "work", "--config", "../proxied.json");
    await release;
    command.kill("SIGKILL");
    await command.exited;
  };
  await killWhileHolding();
  await trial.ok("merge", run, "--branch", "work");
  expect(trial.git("diff", "--name-only", "main", "work")).toBe("made\n");
  await killWhileHolding();
  await trial.ok("export", run, "-o", "../run.brood");
  await killWhileHolding();
  await trial.ok("resume", run, "--message", "Go on", "--detach");
});
