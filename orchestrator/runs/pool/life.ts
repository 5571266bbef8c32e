import { once } from "node:events";
import { join } from "node:path";
import { STOP_SIGNALS } from "../../../system/stop-signals.ts";
import { closeOpenSpans, sweep } from "../../engine/take-over.ts";
import { claimForPerson } from "../../pool/claims.ts";
import { DatabaseAway } from "../../pool/database.ts";
import { Hold } from "../../pool/hold.ts";
import { clearLife, lockLifeFolder, markOf } from "../../pool/life-folder.ts";
import { HAND_OVER, type Life } from "../../pool/life-process.ts";
import { openPool, type Pool } from "../../pool/pool.ts";
import { Replica } from "../../pool/replica.ts";
import { LocalStore } from "../../store/local-store.ts";
import { RunWriter } from "../../store/run-writer.ts";
import { readOutline, type ServiceContext } from "../context.ts";
import { Delivery } from "./delivery.ts";
import { HeldStore } from "./held-store.ts";
import { report, superviseHeld } from "./supervise-held.ts";

const BEAT_MS = 1000;

/** The far side of a machine's activity: supervises one epoch of a run, as any supervisor does. */
export async function superviseLife(env: NodeJS.ProcessEnv): Promise<void> {
  const leave = new AbortController();
  process.on("message", (message) => message === HAND_OVER && leave.abort());
  for (const cause of [...STOP_SIGNALS, "disconnect"]) process.on(cause, () => leave.abort());
  const [life] = (await once(process, "message")) as [Life];
  const unlock = lockLifeFolder(life.folder);
  const beats = setInterval(() => report({}), BEAT_MS);
  const warn = (warning: string) => void report({ warning });
  const context = { store: new LocalStore(rootOf(life)), env, warn, isDetached: true };
  try {
    const pool = await openPool(life.settings, env);
    await (life.claim ? hold(context, pool, life, leave) : deliverOnly(context, pool, life, leave.signal));
  } catch (error) {
    // A server that is full, say, is no fault of the run's. Once a run is under way, this is a `StoreError`.
    if (error instanceof DatabaseAway) await report({ isCutOff: true });
    // Its machine would do that too, but may be frozen.
    await sweep(markOf(life.folder));
    throw error;
  } finally {
    clearInterval(beats);
    if (!process.connected) await clearLife(life.folder);
    unlock?.();
  }
}

async function hold(context: ServiceContext, pool: Pool, life: Life, leave: AbortController): Promise<void> {
  const { database } = pool;
  const hold = new Hold(database, life.claim as NonNullable<Life["claim"]>);
  hold.onRenewal.add(() => hold.isWanted && leave.abort());
  const lost = once(hold.lost, "abort").then(() => Promise.reject(hold.lost.reason));
  const supervise = async () => {
    // After the claim, and in a statement of its own, so that no event of the last epoch is missed.
    const { run } = await pull(pool, life);
    const delivery = await Delivery.open(context, pool, life, { run, epoch: hold.claim.epoch, lost: hold.lost });
    const store = await HeldStore.of(database, hold, run);
    const held = { context: { ...context, store }, hold, writer: store.writer, leave: leave.signal };
    return { delivery, writer: store.writer, start: await superviseHeld(pool, life, held) };
  };
  // Whatever it is at, such as a set-up's command, must not go on beside the next machine.
  const { delivery, writer, start } = await Promise.race([supervise(), lost]);
  hold.lost.throwIfAborted();
  await delivery.finish(writer, start, leave.signal);
}

/** The run has stopped, and its last holder has not sent its spans and notices. */
async function deliverOnly(context: ServiceContext, pool: Pool, life: Life, leave: AbortSignal): Promise<void> {
  const { run, row } = await pull(pool, life);
  if (row.dueInMs !== null || row.isHeld) return;
  if (!(await readOutline(context, run.id)).ended) return closeLastStart(pool, life);
  const delivery = await Delivery.open(context, pool, life, { run, epoch: row.epoch });
  const writer = RunWriter.open(run) as RunWriter;
  await writer.close();
  await delivery.finish(writer, "ended", leave);
}

/** Its supervisor died on its way to a stop that a person had asked for. The next life sends what this one ends. */
async function closeLastStart(pool: Pool, life: Life): Promise<void> {
  const claim = await claimForPerson(pool.database, life.key);
  if (!claim) return;
  const hold = new Hold(pool.database, claim);
  const writer = await RunWriter.replicate((await pull(pool, life)).run, hold);
  closeOpenSpans(writer);
  await writer.close();
}

const rootOf = ({ folder }: Life) => join(folder, "store");

const pull = ({ database }: Pool, life: Life) => Replica.fetch(database, life.key, rootOf(life));
