import { addAbortListener } from "node:events";
import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import type { LiveOutput } from "../../protocol/control.ts";
import type { Event } from "../../protocol/events.ts";
import type { PoolStatus } from "../../state/event-source.ts";
import { NO_OUTPUT } from "../../state/snapshot.ts";
import type { JournalView } from "../store/store.ts";
import { gatherOutput } from "./batch/live-output.ts";
import type { Database } from "./database.ts";
import { askSupervisor } from "./inbox.ts";
import type { Replica } from "./replica.ts";
import { describeWait } from "./run-row.ts";
import { standingOf } from "./standing.ts";

const OUTPUT_MS = 3000;
const LOOK_MS = 500;
/** Each look costs the database four commits, and a dashboard would take ten a second. */
const OUTPUT_KEPT_MS = 500;

/** A view of a replica that is being followed. A batch with no events says that only its `pool` has changed. */
export function viewOf(database: Database, replica: Replica, onClose: () => void): JournalView {
  const { journal, run } = replica;
  const isSupervised = () => replica.row.isHeld;
  const hasWatchdog = () => replica.row.dueInMs !== null;
  let waitsSince: number | undefined;
  const pool = (): PoolStatus => {
    const { row, outage, standIn } = replica;
    waitsSince = describeWait(row) ? (waitsSince ?? performance.now()) : undefined;
    return { ...standingOf(row, performance.now() - (waitsSince ?? 0)), outage: outage?.reason, standIn };
  };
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
      let seen = "";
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
        const ask = (key: string) => askForOutput(database, key, agent);
        const answer = replica.row.isBatch ? gatherOutput(database, run.id, ask) : ask(replica.row.key);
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

function askForOutput(database: Database, key: string, agent?: string): Promise<LiveOutput> {
  const asked = askSupervisor(database, key, { method: "liveOutput", params: { agent } }, OUTPUT_MS);
  // A database that has gone silent would hold the view up for much longer.
  return Promise.race([asked, sleep(OUTPUT_MS, undefined, { ref: false })]).then(
    (reply) => (reply?.answer as LiveOutput | undefined) ?? NO_OUTPUT,
    () => NO_OUTPUT,
  );
}

/** Or a moment, in which a wait may have become long. Unlike a replica's own timers, this one keeps the process alive. */
async function untilChanged(replica: Replica, signal?: AbortSignal): Promise<void> {
  const { promise: woken, resolve: wake } = Promise.withResolvers<unknown>();
  const timer = setTimeout(wake, LOOK_MS);
  const listener = signal && addAbortListener(signal, wake);
  const onChange = () => wake(undefined);
  replica.once("changed", onChange);
  await woken;
  clearTimeout(timer);
  listener?.[Symbol.dispose]();
  replica.off("changed", onChange);
}
