import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../../system/errors.ts";
import { batchQueueOf } from "./batch/queue.ts";
import { tend } from "./batch/tend.ts";
import { SHORT_QUERY_MS } from "./database.ts";
import { type Attempt, live, type Machine } from "./life.ts";
import { clearDeadLives } from "./life-folder.ts";
import { loadTemporalWorker } from "./peers.ts";
import type { Pool } from "./pool.ts";
import { fire } from "./schedules/fire.ts";
import { connectionOf, connectTemporal, explainFor } from "./temporal.ts";
import type { Activities, Try } from "./workflows.ts";

const HEARTBEAT_MS = 500;
const REPORTS_IN_A_LEASE = 3;
/** How many batches a machine watches over at once. Each costs it a look at the database four times a second. */
const MAX_BATCHES = 100;
const LAST_WORDS_MS = 5000;
const REPEAT_MS = 60_000;
const CLEAR_MS = 10 * 60_000;

export interface MachineOptions extends Pick<Machine, "config" | "log"> {
  /** How many it supervises at once. */
  runs: number;
  /** Hands its runs to other machines. */
  stop: AbortSignal;
  onReady(machine: { name: string; queue: string }): void;
}

/** Makes this process a machine of the pool. Resolves once it has stopped and has no run left. */
export async function runMachine(pool: Pool, { runs, stop, onReady, ...options }: MachineOptions): Promise<void> {
  const { settings } = pool;
  // The worker's own client would try for a minute.
  await (await connectTemporal(pool)).close();
  const sdk = await loadTemporalWorker();
  const machine: Machine = {
    ...options,
    pool,
    id: randomBytes(5).toString("hex"),
    name: `${hostname()}:${process.pid}`,
  };

  const logFailure = withoutRepeats(machine.log);
  let working = 0;

  sdk.Runtime.install({
    shutdownSignals: [],
    logger: new sdk.DefaultLogger("ERROR", ({ message }) => logFailure(`Temporal: ${message}`)),
    telemetryOptions: { logging: { filter: { core: "ERROR", other: "ERROR" }, forward: {} } },
  });
  /** Temporal hears that an activity lives for as long as this process does. */
  const beating =
    <Args extends unknown[], Result>(work: (attempt: Attempt, ...args: Args) => Promise<Result>) =>
    async (...args: Args) => {
      const context = sdk.Context.current();
      const { workflowExecution, currentAttemptScheduledTimestampMs: scheduledAt } = context.info;
      const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      working++;
      try {
        return await work(
          { workflow: workflowExecution?.workflowId ?? "", scheduledAt, signal: context.cancellationSignal },
          ...args,
        );
      } catch (error) {
        logFailure(messageOf(error));
        throw error;
      } finally {
        working--;
        clearInterval(timer);
      }
    };
  const activities: Activities = {
    live: beating((attempt, key: string) => live(machine, key, attempt)),
    tend: beating((attempt, key: string, turn: number) => tend(machine, key, turn, attempt)),
    fire: beating((attempt, given: Try) => fire(machine, given, attempt)),
  };

  const { options: reach, namespace } = connectionOf(pool);
  const connection = await sdk.NativeConnection.connect(reach).catch(explainFor(pool));
  const common = {
    connection,
    namespace,
    identity: machine.name,
    activities,
    // Each open poll of a frozen machine swallows a task.
    maxConcurrentActivityTaskPolls: 1,
    maxHeartbeatThrottleInterval: "1 s" as const,
  };
  const ofRuns = await sdk.Worker.create({
    ...common,
    taskQueue: settings.queue,
    workflowBundle: { codePath: fileURLToPath(new URL("workflows.cjs", import.meta.url)) },
    maxConcurrentActivityTaskExecutions: runs,
    // A cached workflow would wait for a machine that is dead.
    maxCachedWorkflows: 0,
    maxConcurrentWorkflowTaskPolls: 1,
  });
  const taskQueue = batchQueueOf(settings.queue);
  const workers = [
    ofRuns,
    await sdk.Worker.create({ ...common, taskQueue, maxConcurrentActivityTaskExecutions: MAX_BATCHES }),
  ];

  await report(machine, runs);
  await clearDeadLives(pool);
  const timers = [
    setInterval(() => stop.aborted || report(machine, runs).catch(() => {}), settings.leaseMs / REPORTS_IN_A_LEASE),
    setInterval(() => clearDeadLives(pool), CLEAR_MS),
  ];
  const leave = () =>
    pool.database.query("DELETE FROM brood.machines WHERE id = $1", [machine.id], SHORT_QUERY_MS).catch(() => {});
  try {
    const shutDown = () => {
      for (const worker of workers) if (worker.getState() === "RUNNING") worker.shutdown();
    };
    const running = workers.map((worker) => worker.run().finally(shutDown));
    if (stop.aborted) shutDown();
    else onReady({ name: machine.name, queue: settings.queue });
    stop.addEventListener("abort", shutDown);
    // A worker would wait for ever to tell a server that is away. That then finds out by itself, after a lease.
    const isIdle = once(stop, "abort").then(async () => {
      do await sleep(HEARTBEAT_MS);
      while (working > 0);
      await sleep(LAST_WORDS_MS);
    });
    await Promise.race([Promise.allSettled(running).then(() => Promise.all(running)), isIdle]);
  } finally {
    for (const timer of timers) clearInterval(timer);
    await leave();
    if (workers.every((worker) => worker.getState() === "STOPPED")) await connection.close();
  }
}

/** While a server is away, each run's attempts fail every two seconds. */
function withoutRepeats(log: Machine["log"]): Machine["log"] {
  let last = { line: "", at: 0 };
  return (line) => {
    if (line === last.line && performance.now() - last.at < REPEAT_MS) return;
    last = { line, at: performance.now() };
    log(line);
  };
}

/** For people to see who is there, and a batch how many slices to make. Temporal alone decides who gets a run. */
async function report({ pool: { database, settings }, id, name }: Machine, slots: number): Promise<void> {
  await database.query(
    `WITH forgotten AS (DELETE FROM brood.machines WHERE alive_until < now() - interval '1 day' AND id <> $1)
      INSERT INTO brood.machines VALUES ($1, $2, $3, $4, $5, now() + $6::float8 * interval '1 ms')
      ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until`,
    [id, name, settings.queue, manifest.version, slots, settings.leaseMs],
    SHORT_QUERY_MS,
  );
}
