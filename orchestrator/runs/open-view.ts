import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import type { ControlMethods, LiveOutput } from "../../protocol/control.ts";
import type { Peer } from "../../system/rpc.ts";
import type { StoredRun } from "../store/folders.ts";
import { Journal, PAGE_EVENTS } from "../store/journal.ts";
import { isLocked } from "../store/lock.ts";
import { reachControl } from "../store/socket.ts";
import type { RunView } from "./run-view.ts";
import { sendCommand, withinTime } from "./send.ts";

const POLL_MS = 100;
/** How long a follower lets events gather, so that a busy run is read in batches. */
const GATHER_MS = 25;
const NOTHING: LiveOutput = { agents: {}, tails: {} };

/** A supervisor in this process, which can be asked directly. */
export interface Nearby extends ControlMethods {
  over: AbortSignal;
  /** Resolves when more events have been written, or when it is over. */
  changed(signal?: AbortSignal): Promise<void>;
}

/** Readers take their events from the journal, never from the supervisor, so no reader can slow a run. */
export function openView(run: StoredRun, nearby?: Nearby): RunView {
  const journal = Journal.open(run, "read");
  const isSupervised = () => (nearby ? !nearby.over.aborted : isLocked(run.folder));
  let peer: Peer<ControlMethods> | undefined;
  let isClosed = false;

  return {
    id: run.id,
    isSupervised,
    read: (filter) => journal.read(filter),

    async *follow({ after = 0, signal } = {}) {
      while (!signal?.aborted && !isClosed) {
        const mayGrow = isSupervised(); // Asked before the read, so that the last events are not missed.
        const page = journal.page({ after });
        after = page.at(-1)?.seq ?? after;
        // A follower that catches up on a long run would otherwise hold a supervisor in this process still.
        if (page.length > 0) yield await letOthersRun(page);
        else if (!mayGrow) return;
        else await (nearby ? nearby.changed(signal) : sleep(POLL_MS));
        if (page.length < PAGE_EVENTS && isSupervised())
          await sleep(GATHER_MS, undefined, { signal: nearby?.over }).catch(() => {});
      }
    },

    async liveOutput(agent) {
      if (nearby) return nearby.liveOutput({ agent });
      if (!peer?.isOpen) peer = await reachControl(run.folder);
      const asked = peer;
      if (isClosed) asked?.close();
      return asked ? withinTime(asked, asked.rpc("liveOutput", { agent })).catch(() => NOTHING) : NOTHING;
    },

    command: (command) => (nearby && !nearby.over.aborted ? nearby.command(command) : sendCommand(run, command)),

    close() {
      isClosed = true;
      peer?.close();
      journal.close();
    },
  };
}
