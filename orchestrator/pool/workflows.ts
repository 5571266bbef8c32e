import { continueAsNew, proxyActivities, sleep, workflowInfo } from "@temporalio/workflow";

// This runs inside Temporal's sandbox, and is replayed from its history. A change must take the same steps for the
// workflows that are under way. Only ids pass through: all else is in PostgreSQL.

export interface Order {
  key: string;
  leaseMs: number;
}

/** A thrown error would spend an attempt and wait for a retry, so a life says what is to follow it. */
export type Next = { afterMs: number } | null;

export interface Activities {
  /** One supervisor's life. */
  live(key: string): Promise<Next>;
}

const activitiesFor = ({ leaseMs }: Order) =>
  proxyActivities<Activities>({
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
