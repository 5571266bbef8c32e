import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import type { ControlMethods } from "../../protocol/control.ts";
import { NO_OUTPUT } from "../../state/snapshot.ts";
import type { Peer } from "../../system/rpc.ts";
import type { RunFolder } from "./folders.ts";
import { Journal, PAGE_EVENTS } from "./journal.ts";
import { isLocked } from "./lock.ts";
import { reachControl, withinTime } from "./socket.ts";
import type { JournalView, OwnSupervisor } from "./store.ts";
import { findWatchdog } from "./watchdog-mark.ts";

const POLL_MS = 100;
/** How long a follower lets events gather, so that a busy run is read in batches. */
const GATHER_MS = 25;
/** A supervisor that is frozen must not keep `brood status` from saying what the journal holds. */
const OUTPUT_MS = 3000;

/** Readers take their events from the journal, never from the supervisor, so no reader can slow a run. */
export function openView(run: RunFolder, own?: OwnSupervisor): JournalView {
  const journal = Journal.open(run, "read");
  const isSupervised = () => (own ? !own.over.aborted : isLocked(run.folder));
  const hasWatchdog = () => findWatchdog(run.folder) !== undefined;
  let peer: Peer<ControlMethods> | undefined;
  let isClosed = false;

  return {
    id: run.id,
    isSupervised,
    hasWatchdog,
    read: (filter) => journal.read(filter),
    readRunEvents: () => journal.read({ agent: null }),
    skim: (unneeded) => journal.read({ unneeded }),

    async *follow({ after = 0, signal } = {}) {
      while (!signal?.aborted && !isClosed) {
        // Asked before the read, so that the last events are not missed. Only a holder dismisses a watchdog.
        const mayGrow = (!own && hasWatchdog()) || isSupervised();
        const page = journal.page({ after });
        after = page.at(-1)?.seq ?? after;
        // A follower that catches up on a long run would otherwise hold a supervisor in this process still.
        if (page.length > 0) yield await letOthersRun(page);
        else if (!mayGrow) return;
        else await (own ? own.changed(signal) : sleep(POLL_MS));
        if (page.length < PAGE_EVENTS && isSupervised())
          await sleep(GATHER_MS, undefined, { signal: own?.over }).catch(() => {});
      }
    },

    async liveOutput(agent) {
      if (own) return own.liveOutput({ agent });
      if (!peer?.isOpen) peer = await reachControl(run.folder);
      const asked = peer;
      if (isClosed) asked?.close();
      return asked
        ? withinTime(asked, asked.rpc("liveOutput", { agent }), OUTPUT_MS).catch(() => NO_OUTPUT)
        : NO_OUTPUT;
    },

    close() {
      isClosed = true;
      peer?.close();
      journal.close();
    },
  };
}
