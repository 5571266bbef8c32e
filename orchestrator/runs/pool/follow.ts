import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "../../../protocol/control.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { RunReader } from "../../../state/reader.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { changeControls } from "../change-controls.ts";
import { sendCommand } from "../command.ts";
import { readRun, type ServiceContext } from "../context.ts";
import { summarizeWork } from "../review.ts";
import type { SupervisedRun } from "../run-view.ts";
import { describeSetbacks } from "../setbacks.ts";
import type { Queued } from "./send.ts";

/** A suspend is tried again for so long: a machine may be just taking the run, or the database restarting. */
const SUSPEND_MS = 10_000;
const RETRY_MS = 500;

/** A start that the pool has, as a front end holds one of its own. It ends when the run is due no more. */
export async function followStart(context: ServiceContext, queued: Queued): Promise<SupervisedRun> {
  const { run: id, after } = queued;
  const goesOn = (problem: string, error: unknown, command: string) =>
    new UsageError(`Run ${id} ${problem}, and may be going on in the pool. ${messageOf(error)} ${command} ${id}`);
  const unfollowed = (error: unknown) => goesOn("cannot be followed", error, "To wait for it: brood wait");
  const journal = await context.store.open(id).catch((error) => Promise.reject(unfollowed(error)));
  // The sender's warnings are in the journal once a machine has made the start.
  const unsaid = new Set(queued.warnings);
  const reader = new RunReader(journal, (event) => {
    if (event.type === "warning" && event.seq > after) unsaid.delete(event.message);
  });
  const { promise: outcome, resolve, reject } = Promise.withResolvers<EventOf<"run.ended">>();
  reader.untilStopped().then(resolve, (error) => reject(unfollowed(error)));
  const over = outcome.then(
    () => true,
    () => true,
  );
  let isSuspending = false;

  async function suspend(command: Command): Promise<void> {
    for (const deadline = performance.now() + SUSPEND_MS; ; ) {
      try {
        return await sendCommand(context, id, command);
      } catch (error) {
        if (await Promise.race([over, sleep(RETRY_MS)])) return;
        if (performance.now() < deadline) continue;
        reject(goesOn("could not be suspended", error, "To try again: brood suspend"));
        return journal.close();
      }
    }
  }

  return {
    id,
    view: { ...journal, ...changeControls(context, id), command: (command) => sendCommand(context, id, command) },
    after,
    outcome,
    exported: outcome
      .then(() => describeSetbacks(context, id))
      .catch(() => [])
      .then((setbacks) => [...unsaid, ...setbacks].join("\n") || undefined),
    summarizeWork: async () => summarizeWork(context, (await readRun(context, id)).run),
    isSuspending: () => isSuspending,
    suspend(why = {}) {
      isSuspending = true;
      void suspend({ action: "suspend", ...why });
    },
  };
}
