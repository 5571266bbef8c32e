import { isWholeBatch } from "../../../state/batch.ts";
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
import type { NewRun, Resume } from "../start-request.ts";
import { closeBatch } from "./batch-close.ts";
import { joinBatch } from "./batch-join.ts";
import { openBatch } from "./batch-open.ts";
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

/** The start that a life has supervised, or why there is none. A batch's start is left `dealing` to its slices. */
export type Lived = SupervisedRun | "ended" | "left" | "dealing";

/** Resolves once the run has been let go. */
export async function superviseHeld(pool: Pool, life: Life, held: Held): Promise<Lived> {
  const { context, hold, writer, leave } = held;
  const sent = await readSent(pool.database, life.key);
  const isBatch = isWholeBatch(sent.plan);
  if (isBatch && !writer.isEmpty && !writer.state.ended) {
    await closeBatch(pool, writer);
    return writer.close().then(() => (writer.state.ended ? "ended" : "dealing"));
  }
  const share = hold.batch && (await joinBatch(pool, hold, hold.batch, writer));
  if (hold.batch && !share) return writer.close().then(() => "left");
  if (await endIfOver(pool, life, held)) return writer.close().then(() => "ended");
  const start = (request: NewRun | Resume) =>
    isBatch ? openBatch(pool, held, sent, request) : startRun({ ...context, share }, request);
  const run = await prepare(pool, life, sent, writer)
    .then(async (request) => (leave.aborted ? undefined : await start(request)))
    .catch(async (error) => {
      if (error instanceof DatabaseAway || error instanceof StoreError) throw error;
      await report({ refusal: writer.redact(messageOf(error)) });
    });
  if (!run) return writer.close().then(() => "left");
  void report({ hasStarted: true });
  if (run === "dealing") return writer.close().then(() => run);
  const handOver = () => run.suspend({ handOverMs: HAND_OVER_GRACE_MS });
  if (leave.aborted) handOver();
  leave.addEventListener("abort", handOver);
  await run.outcome.finally(() => leave.removeEventListener("abort", handOver));
  return run;
}

/** Resolves to whether the run gets no start, and then its journal says why. */
async function endIfOver({ database }: Pool, { key, claim, giveUp }: Life, { hold, writer }: Held): Promise<boolean> {
  if (writer.isEmpty || claim?.request) {
    if (!giveUp) return false;
    const typed = claim?.request?.message;
    const message = typed ? `${giveUp.message}\nThis message has reached no agent: ${typed}` : giveUp.message;
    await endUnstarted(writer, await readSent(database, key), { status: "suspended", cause: giveUp.cause, message });
    return true;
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
