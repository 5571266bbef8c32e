import { fold } from "../../state/fold.ts";
import { RunReader } from "../../state/reader.ts";
import type { UnreadableRow } from "../../state/run-row.ts";
import { type RunSummary, summarizeRun } from "../../state/run-summary.ts";
import { NO_OUTPUT, type RunSnapshot } from "../../state/snapshot.ts";
import type { RunState } from "../../state/state.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { NewerFormat } from "../store/journal.ts";
import { type JournalView, NoSuchRun, type RunStore, type StoredRun } from "../store/store.ts";
import { findNamed } from "./name.ts";
import type { Stores } from "./stores.ts";

/** The part of a run's summary that can be had without its agents' events, once it has finished. */
export type RunListing = Omit<RunSummary, "runningMs" | "models" | "interruptedChanges"> | UnreadableRow;

export function unreadableRow({ id, startedAt }: StoredRun, error: unknown): UnreadableRow {
  return { run: id, status: "unreadable", startedAt, error: messageOf(error), isNewer: error instanceof NewerFormat };
}

/** A suspended run is read whole only `withInputs`, for the questions that it still has open. */
export async function listRun(store: RunStore, stored: StoredRun, { withInputs = false } = {}): Promise<RunListing> {
  let view: JournalView | undefined;
  try {
    const glanced = await stored.pool?.glance();
    if (glanced) return listingOf(glanced);
    view = await store.open(stored.id);
    const run = fold(view.readRunEvents());
    if (!run.ended || isToGoOn(view, run) || (run.ended.status === "suspended" && withInputs))
      return summarizeRun(new RunReader(view).read());
    return listingOf(stoppedSnapshot(view, run));
  } catch (error) {
    return unreadableRow(stored, error);
  } finally {
    view?.close();
  }
}

/** Of a run that has an end. In a pool even one that has finished may have a resume queued. */
export const isToGoOn = (view: JournalView, { ended }: RunState) =>
  (ended?.status === "suspended" || view.pool !== undefined) && view.hasWatchdog();

export function stoppedSnapshot(view: JournalView, run: RunState): RunSnapshot {
  return { run, supervised: false, now: run.lastEventAt, liveOutput: NO_OUTPUT, pool: view.pool?.() };
}

/** Without its agents' events, only its end has the usage. */
function listingOf(snapshot: RunSnapshot): RunListing {
  return { ...summarizeRun(snapshot), usage: (snapshot.run.ended ?? snapshot.run).usage };
}

/** What `status --json` and `ls --json` have of a pool's run. */
export const poolAsJson = ({ pool }: Pick<RunSummary, "pool">) =>
  pool && { machine: pool.machine, waitingFor: pool.waitingFor };

/** As `ls --json` and the library give it. */
export function listingAsJson(listing: RunListing) {
  const iso = (time: number) => new Date(time).toISOString();
  const startedAt = iso(listing.startedAt);
  if (listing.status === "unreadable")
    return { run: listing.run, status: listing.status, startedAt, error: listing.error };
  const { run, name, status, end, title, project, usage, lastEventAt, pendingInputs, keptAlive, resumesAt } = listing;
  const times = { startedAt, lastEventAt: iso(lastEventAt) };
  const paused = listing.pause?.isWhole ?? false;
  return {
    run,
    name,
    status,
    paused,
    cause: end?.cause,
    pool: poolAsJson(listing),
    keptAlive,
    resumesAt: resumesAt === undefined ? undefined : iso(resumesAt),
    title,
    project,
    usage,
    ...times,
    requests: pendingInputs.length,
  };
}

/** The pool is asked unless `reference` is the whole id of a run that is here. */
export async function findRun(stores: Stores, reference: string, project: string): Promise<string> {
  if (stores.local.has(reference)) return reference;
  const there = await stores.listPool().catch(async (error) => {
    const here = await findAmong(stores.local, reference, project).catch(() => undefined);
    const instead = here ? ` For the one on this machine, give its whole id: ${here}` : "";
    throw new UsageError(`${messageOf(error)} "${reference}" may be a run of the pool.${instead}`);
  });
  const list = (of?: string) =>
    stores.withLocal(
      there.filter(({ pool }) => !of || pool?.project === of),
      of,
    );
  return findAmong(stores.local, reference, project, list);
}

/** A whole id comes first, then a name, then a prefix: a name such as `42` must not open a run whose id begins so. */
async function findAmong(
  store: RunStore,
  reference: string,
  project: string,
  list = (of?: string) => store.list(of),
): Promise<string> {
  if (reference === "last") {
    const [last] = await list(project);
    if (!last) throw new UsageError(`There is no run of ${project} yet. \`brood ls\` lists the runs of all folders.`);
    return last.id;
  }
  const all = await list();
  if (all.some(({ id }) => id === reference)) return reference;
  const named = await findNamed(store, [...(await list(project)), ...all], reference);
  if (named) return named;
  const matches = reference ? all.filter(({ id }) => id.startsWith(reference)) : [];
  if (matches.length > 1) {
    throw new UsageError(
      `${matches.length} runs begin with "${reference}", such as ${matches[0]?.id} and ${matches[1]?.id}. Give more of the id.`,
    );
  }
  if (!matches[0]) throw new NoSuchRun(reference);
  return matches[0].id;
}
