import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { ControlMethods } from "../../../protocol/control.ts";
import { nextResumeOf } from "../../../state/keep-alive.ts";
import { messageOf, StoreError } from "../../../system/errors.ts";
import { STOP_SIGNALS } from "../../../system/stop-signals.ts";
import { DatabaseAway } from "../../pool/database.ts";
import { checkOutProject } from "../../pool/files/check-out-project.ts";
import { fetchFiles } from "../../pool/files/fetch-files.ts";
import { Hold } from "../../pool/hold.ts";
import { serveInbox } from "../../pool/inbox.ts";
import { clearLife, lockLifeFolder, markOf } from "../../pool/life-folder.ts";
import { HAND_OVER, type Life, type LifeReport } from "../../pool/life-process.ts";
import { openPool, type Pool } from "../../pool/pool.ts";
import { Replica } from "../../pool/replica.ts";
import { readSent } from "../../pool/run-row.ts";
import type { Sent } from "../../pool/sent.ts";
import { SideFiles } from "../../pool/side-files.ts";
import { endUnstarted } from "../../pool/unstarted.ts";
import { unpackSettings } from "../../settings/sent/unpack.ts";
import { pathsOf } from "../../store/folders.ts";
import { LocalStore } from "../../store/local-store.ts";
import { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";
import { tellParent } from "../detach.ts";
import { sendUnsentSpans } from "../export-spans.ts";
import { startRun } from "../start.ts";
import type { StartRequest } from "../start-request.ts";
import { placeOnMachine } from "./move.ts";

const BEAT_MS = 1000;
/** How long running requests and calls may go on when a machine hands its runs over. */
const HAND_OVER_GRACE_MS = 5000;

const report = (said: LifeReport) => tellParent(said);

/** The far side of a machine's activity: supervises one epoch of a run, as any supervisor does. */
export async function superviseLife({ env, warn }: Pick<ServiceContext, "env" | "warn">): Promise<void> {
  const leave = new AbortController();
  process.on("message", (message) => message === HAND_OVER && leave.abort());
  for (const cause of [...STOP_SIGNALS, "disconnect"]) process.on(cause, () => leave.abort());
  const [life] = (await once(process, "message")) as [Life];
  const unlock = lockLifeFolder(life.folder);
  setInterval(() => report({}), BEAT_MS).unref();
  try {
    await liveIn(await openPool(life.settings, env), life, { leave: leave.signal, warn });
  } finally {
    if (!process.connected) await clearLife(life.folder);
    unlock?.();
  }
}

async function liveIn(pool: Pool, life: Life, { leave, warn }: { leave: AbortSignal; warn: ServiceContext["warn"] }) {
  const { database, env } = pool;
  const { key, claim, folder } = life;
  const hold = claim && new Hold(database, claim);
  const root = join(folder, "store");
  // After the claim, and in a statement of its own, so that no event of the last epoch is missed.
  const replica = await Replica.open(database, key, root);
  replica.close();
  const sideFiles = new SideFiles(database, key, pathsOf(replica.run));
  await sideFiles.fetch();
  const context = { store: new LocalStore(root), env, warn, isDetached: true };

  if (hold) {
    hold.onRenewal.add(() => void sideFiles.save().catch(() => {}));
    const writer = RunWriter.replicate(replica.run, hold);
    const held = { ...context, store: new HeldStore(root, writer, (methods) => serveInbox(database, hold, methods)) };
    if (!(await supervise(pool, life, { context: held, writer, leave }))) return;
  }
  if (!leave.aborted) await sendUnsentSpans(context, replica.run.id, leave);
  await sideFiles.save();
}

/** Resolves to whether the journal has come to an end here. */
async function supervise(
  pool: Pool,
  life: Life,
  { context, writer, leave }: { context: ServiceContext; writer: RunWriter; leave: AbortSignal },
): Promise<boolean> {
  const sent = await readSent(pool.database, life.key);
  const next = writer.isEmpty || life.claim?.request ? undefined : nextResumeOf(writer.state);
  const giveUp =
    life.giveUp ?? (next && "cancel" in next ? { status: "suspended" as const, ...next.cancel } : undefined);
  if (giveUp) {
    await endUnstarted(writer, sent, giveUp);
    await writer.close();
    return true;
  }

  const run = await prepare(pool, life, sent, writer)
    .then((request) => (leave.aborted ? undefined : startRun(context, request)))
    .catch(async (error) => {
      if (error instanceof DatabaseAway || error instanceof StoreError) throw error;
      await report({ refusal: writer.redact(messageOf(error)) });
    });
  if (!run) return writer.close().then(() => false);
  void report({ hasStarted: true });
  const handOver = () => run.suspend({ handOverMs: HAND_OVER_GRACE_MS });
  if (leave.aborted) handOver();
  leave.addEventListener("abort", handOver);
  await run.outcome;
  await run.exported;
  run.view.close();
  return true;
}

/** Puts the run's project, settings and files on this machine. */
async function prepare(pool: Pool, life: Life, sent: Sent, writer: RunWriter): Promise<StartRequest> {
  const { database, env } = pool;
  const { key, folder, config, claim } = life;
  const cache = join(pool.folder, "cache");
  const checkout = await checkOutProject(database, sent.project, { folder, cache, env });
  const { root, cwd } = checkout;
  mkdirSync(join(folder, "settings"));
  const own = await unpackSettings(sent.settings, { folder: join(folder, "settings"), root, cwd, config, env });
  const isFirst = writer.isEmpty;
  const interactive = !isFirst && writer.state.started.facts?.hasPerson;
  const { flags, ...request } = claim?.request ?? { flags: {}, interactive };
  const common = { ...request, inPool: { isAutomatic: !claim?.request } };
  if (!isFirst) await fetchFiles(database, key, writer.paths, { cache });
  const started = await placeOnMachine(writer, checkout, {
    mark: markOf(folder),
    flags: { ...(isFirst ? sent.flags : writer.state.started.flags), ...flags },
    isBatch: sent.plan.kind === "batch",
    workflow: sent.plan.kind === "workflow" ? resolve(cwd, sent.plan.file) : undefined,
  });
  if (!isFirst) return { ...common, kind: "resume", run: writer.id, flags: { ...flags, ...own }, without: ["config"] };
  const plan = sent.plan.kind === "workflow" ? { ...sent.plan, file: resolve(cwd, sent.plan.file) } : sent.plan;
  const { source, outer } = sent;
  return { ...common, kind: "new", plan, source, outer, cwd, started, flags: { ...sent.flags, ...flags, ...own } };
}

/** A store of one run, which the machine has claimed already. Commands come by the pool's inbox too. */
class HeldStore extends LocalStore {
  readonly #serveInbox: (methods: ControlMethods) => () => Promise<unknown>;
  #writer?: RunWriter;

  constructor(root: string, writer: RunWriter, serve: (methods: ControlMethods) => () => Promise<unknown>) {
    super(root);
    this.#writer = writer;
    this.#serveInbox = serve;
  }

  override async create() {
    return (await this.acquire()) as RunWriter;
  }

  override async acquire() {
    const writer = this.#writer;
    this.#writer = undefined;
    return writer;
  }

  override async serve(id: string, methods: ControlMethods) {
    const stops = [await super.serve(id, methods), this.#serveInbox(methods)];
    return () => stops.forEach((stop) => void stop());
  }

  /** The machine deletes the folder. */
  override async remove() {}
}
