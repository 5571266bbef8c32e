import { fold } from "../../state/fold.ts";
import { RunReader } from "../../state/reader.ts";
import type { UnreadableRow } from "../../state/run-row.ts";
import { type RunSummary, summarizeRun } from "../../state/run-summary.ts";
import { NO_OUTPUT } from "../../state/snapshot.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { NewerFormat } from "../store/journal.ts";
import { type JournalView, NoSuchRun, type RunStore, type StoredRun } from "../store/store.ts";
import { findNamed } from "./name.ts";

/** The part of a run's summary that can be had without its agents' events, once it has finished. */
export type RunListing = Omit<RunSummary, "runningMs" | "models" | "interruptedChanges"> | UnreadableRow;

export function unreadableRow({ id, startedAt }: StoredRun, error: unknown): UnreadableRow {
  return { run: id, status: "unreadable", startedAt, error: messageOf(error), isNewer: error instanceof NewerFormat };
}

/** A suspended run is read whole only `withInputs`, for the questions that it still has open. */
export async function listRun(store: RunStore, stored: StoredRun, { withInputs = false } = {}): Promise<RunListing> {
  let view: JournalView | undefined;
  try {
    view = await store.open(stored.id);
    const run = fold(view.readRunEvents());
    if (!run.ended || (run.ended.status === "suspended" && (withInputs || view.hasWatchdog())))
      return summarizeRun(new RunReader(view).read());
    const summary = summarizeRun({ run, supervised: false, now: run.lastEventAt, liveOutput: NO_OUTPUT });
    return { ...summary, usage: run.ended.usage };
  } catch (error) {
    return unreadableRow(stored, error);
  } finally {
    view?.close();
  }
}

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
    keptAlive,
    resumesAt: resumesAt === undefined ? undefined : iso(resumesAt),
    title,
    project,
    usage,
    ...times,
    requests: pendingInputs.length,
  };
}

/** A whole id comes first, then a name, then a prefix: a name such as `42` must not open a run whose id begins so. */
export async function findRun(store: RunStore, reference: string, project: string): Promise<string> {
  if (reference === "last") {
    const [last] = await store.list(project);
    if (!last) throw new UsageError(`There is no run of ${project} yet. \`brood ls\` lists the runs of all folders.`);
    return last.id;
  }
  const all = await store.list();
  if (all.some(({ id }) => id === reference)) return reference;
  const named = await findNamed(store, [...(await store.list(project)), ...all], reference);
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
