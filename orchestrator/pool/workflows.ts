import { continueAsNew, proxyActivities, sleep, startChild, workflowInfo } from "@temporalio/workflow";
import { batchQueueOf } from "./batch/queue.ts";

// This runs inside Temporal's sandbox, and is replayed from its history. A change must take the same steps for the
// workflows that are under way. Only ids pass through: all else is in PostgreSQL.

export interface Order {
  key: string;
  leaseMs: number;
}

/** A thrown error would spend an attempt and wait for a retry, so a life says what is to follow it. */
export type Next = { afterMs: number } | null;

/** `turn` is that of the last slice that the batch's workflow has been given. */
export type NextForBatch = { afterMs: number; turn?: number; slices?: { key: string; workflow: string }[] } | null;

export interface Firing {
  schedule: string;
  leaseMs: number;
}

/** `execution` tells this time of the schedule from all others. */
export interface Try {
  schedule: string;
  execution: string;
  isLast: boolean;
}

export type Fired = { key: string } | "skipped" | "failed";

export interface Activities {
  /** One try at making a schedule's run. */
  fire(attempt: Try): Promise<Fired>;
  /** One supervisor's life. */
  live(key: string): Promise<Next>;
  /** Watches over a batch until it has slices to start, or has made its own start or end. */
  tend(key: string, turn: number): Promise<NextForBatch>;
}

const activitiesFor = ({ leaseMs }: { leaseMs: number }, taskQueue?: string) =>
  proxyActivities<Activities>({
    taskQueue,
    startToCloseTimeout: "3650 days",
    heartbeatTimeout: leaseMs,
    retry: { initialInterval: "200 ms", maximumInterval: "2 s" },
    cancellationType: "WAIT_CANCELLATION_COMPLETED",
  });

/** Gives a run one supervisor after another, until it is due no more. */
export async function run(order: Order): Promise<void> {
  const { live } = activitiesFor(order);
  for (let next = await live(order.key); next; next = await live(order.key)) {
    if (next.afterMs > 0) await sleep(next.afterMs);
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof run>(order);
  }
}

/** No workflow is cached, so each step replays all the history before it. */
const MAX_BATCH_HISTORY = 100;

/** Starts a batch's slices, each as a run. They outlast its history, and the database says when they have ended. */
export async function batch(order: Order, turn = 0): Promise<void> {
  const { taskQueue, taskTimeoutMs: workflowTaskTimeout } = workflowInfo();
  const { tend } = activitiesFor(order, batchQueueOf(taskQueue));
  for (let next = await tend(order.key, turn); next; next = await tend(order.key, turn)) {
    const start = ({ key, workflow: workflowId }: { key: string; workflow: string }) =>
      startChild(run, { workflowId, args: [{ ...order, key }], parentClosePolicy: "ABANDON", workflowTaskTimeout })
        // By the workflow that the batch had before a resume.
        .catch((error) => error?.name === "WorkflowExecutionAlreadyStartedError" || Promise.reject(error));
    await Promise.all((next.slices ?? []).map(start));
    turn = next.turn ?? turn;
    if (next.afterMs > 0) await sleep(next.afterMs);
    if (workflowInfo().historyLength > MAX_BATCH_HISTORY) await continueAsNew<typeof batch>(order, turn);
  }
}

const LEASES_BETWEEN_TRIES = [0.1, 0.5, 2];

/** One time of a schedule. It lasts as long as its run, so that Temporal skips the times in between. */
export async function scheduled(firing: Firing | Order): Promise<void> {
  // A long run continues as a new workflow of this type.
  if ("key" in firing) return run(firing);
  const { schedule, leaseMs } = firing;
  const { fire } = activitiesFor(firing);
  for (const leases of [...LEASES_BETWEEN_TRIES, undefined]) {
    const fired = await fire({ schedule, execution: workflowInfo().firstExecutionRunId, isLast: !leases });
    if (typeof fired === "object") return run({ key: fired.key, leaseMs });
    if (fired === "skipped" || !leases) return;
    await sleep(leases * leaseMs);
  }
}
