import { type Cancellation, nextResumeOf } from "../../../state/keep-alive.ts";
import { messageOf, StoreError } from "../../../system/errors.ts";
import { closeOpenSpans } from "../../engine/take-over.ts";
import { DatabaseAway } from "../../pool/database.ts";
import type { Hold } from "../../pool/hold.ts";
import type { Life, LifeReport } from "../../pool/life-process.ts";
import type { Pool } from "../../pool/pool.ts";
import { readSent } from "../../pool/run-row.ts";
import { endUnstarted } from "../../pool/unstarted.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";
import { tellParent } from "../detach.ts";
import type { SupervisedRun } from "../run-view.ts";
import { startRun } from "../start.ts";
import { prepare } from "./prepare.ts";

/** How long running requests and calls may go on when a machine hands its runs over. */
const HAND_OVER_GRACE_MS = 5000;

interface Held {
  context: ServiceContext;
  hold: Hold;
  writer: RunWriter;
  /** Asks for a hand-over. */
  leave: AbortSignal;
}

export const report = (said: LifeReport) => tellParent(said);

/** Resolves once the run has been let go: to the start that was made, or to why none was. */
export async function superviseHeld(pool: Pool, life: Life, held: Held): Promise<SupervisedRun | "ended" | "left"> {
  const { context, writer, leave } = held;
  if (await endIfOver(pool, life, held)) return writer.close().then(() => "ended");
  const run = await prepare(pool, life, await readSent(pool.database, life.key), writer)
    .then((request) => (leave.aborted ? undefined : startRun(context, request)))
    .catch(async (error) => {
      if (error instanceof DatabaseAway || error instanceof StoreError) throw error;
      await report({ refusal: writer.redact(messageOf(error)) });
    });
  if (!run) return writer.close().then(() => "left");
  void report({ hasStarted: true });
  const handOver = () => run.suspend({ handOverMs: HAND_OVER_GRACE_MS });
  if (leave.aborted) handOver();
  leave.addEventListener("abort", handOver);
  await run.outcome.finally(() => leave.removeEventListener("abort", handOver));
  return run;
}

/** Resolves to whether the run gets no start, and then its journal says why. */
async function endIfOver({ database }: Pool, { key, claim, giveUp }: Life, { hold, writer }: Held): Promise<boolean> {
  if (writer.isEmpty || claim?.request) {
    if (giveUp) await endUnstarted(writer, await readSent(database, key), { status: "suspended", ...giveUp });
    return giveUp !== undefined;
  }
  const next = nextResumeOf(writer.state);
  const cancellation: Cancellation | undefined = next && ("cancel" in next ? next.cancel : giveUp);
  if (next && !cancellation) return false;
  if (cancellation) writer.record({ type: "resume.cancelled", ...cancellation });
  closeOpenSpans(writer);
  // The last supervisor may have died between a person's stop and the append that would have said so in the row.
  const statement = "UPDATE brood.runs SET due = NULL WHERE key = $1 AND epoch = $2";
  await writer.written();
  await hold.persist(() => database.query(statement, [key, hold.claim.epoch]));
  return true;
}
