import { once } from "node:events";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { LiveOutput } from "../../protocol/control.ts";
import type { Event } from "../../protocol/events.ts";
import type { PoolStatus } from "../../state/event-source.ts";
import { NO_OUTPUT } from "../../state/snapshot.ts";
import type { JournalView } from "../store/store.ts";
import type { Database } from "./database.ts";
import { askSupervisor } from "./inbox.ts";
import type { Replica } from "./replica.ts";
import { describeWait } from "./run-row.ts";

const OUTPUT_MS = 3000;
/** Each look costs the database four commits, and a dashboard would take ten a second. */
const OUTPUT_KEPT_MS = 500;

/** A view of a replica that is being followed. A batch with no events says that only its `pool` has changed. */
export function viewOf(database: Database, replica: Replica, onClose: () => void): JournalView {
  const { journal, run } = replica;
  const isSupervised = () => replica.row.isHeld;
  const hasWatchdog = () => replica.row.dueInMs !== null;
  const pool = (): PoolStatus => ({
    project: replica.row.project,
    machine: (isSupervised() && replica.row.machine) || undefined,
    waitingFor: describeWait(replica.row),
    outage: replica.outage?.reason,
    standIn: replica.standIn,
  });
  const orStandIn = (events: Iterable<Event>) =>
    replica.standIn && journal.lastSeq() === 0 ? [replica.standIn] : events;
  let output: { agent?: string; at: number; answer: Promise<LiveOutput> } | undefined;
  let isClosed = false;

  return {
    id: run.id,
    isSupervised,
    hasWatchdog,
    pool,
    read: (filter) => journal.read(filter),
    readRunEvents: () => orStandIn(journal.read({ agent: null })),
    skim: (unneeded) => orStandIn(journal.read({ unneeded })),

    async *follow({ after = 0, signal } = {}) {
      const look = () => JSON.stringify({ ...pool(), standIn: undefined });
      let seen = look();
      while (!signal?.aborted && !isClosed) {
        const mayGrow = hasWatchdog() || isSupervised();
        const [page, news] = [journal.page({ after }), look()];
        after = page.at(-1)?.seq ?? after;
        if (page.length > 0 || (mayGrow && news !== seen)) yield await letOthersRun(page);
        else if (!mayGrow) return;
        else if (replica.failure) throw replica.failure;
        else await untilChanged(replica, signal);
        seen = news;
      }
    },

    liveOutput(agent) {
      if (!isSupervised() || replica.outage) return Promise.resolve(NO_OUTPUT);
      if (!output || output.agent !== agent || performance.now() - output.at > OUTPUT_KEPT_MS) {
        const asked = askSupervisor(database, replica.row.key, { method: "liveOutput", params: { agent } }, OUTPUT_MS);
        const answer = asked.then(
          (reply) => (reply?.answer as LiveOutput | undefined) ?? NO_OUTPUT,
          () => NO_OUTPUT,
        );
        const kept = { agent, at: Number.POSITIVE_INFINITY, answer };
        output = kept;
        void answer.then(() => Object.assign(kept, { at: performance.now() }));
      }
      return output.answer;
    },

    close() {
      if (isClosed) return;
      isClosed = true;
      replica.emit("changed");
      onClose();
    },
  };
}

async function untilChanged(replica: Replica, signal?: AbortSignal): Promise<void> {
  // A replica's own timers let the process exit, and one who waits must not.
  const keepAlive = setInterval(() => {}, 2 ** 30);
  await once(replica, "changed", { signal }).catch(() => {});
  clearInterval(keepAlive);
}
