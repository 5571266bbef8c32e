import { rm } from "node:fs/promises";
import { join } from "node:path";
import { folderOf, unmergedWork } from "../../../state/changes.ts";
import { fold } from "../../../state/fold.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { worktreesOf } from "../../../state/tree.ts";
import { messageOf, StoreError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import { DatabaseAway } from "../../pool/database.ts";
import { withFolder } from "../../pool/files/chunks.ts";
import { pruneCache } from "../../pool/files/pack-cache.ts";
import { prunePacks } from "../../pool/files/project-packs.ts";
import type { Pool } from "../../pool/pool.ts";
import { Replica } from "../../pool/replica.ts";
import { listRunFolders } from "../../store/folders.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { hasUnseenWriters } from "../../workspace/checkpoints/compare-files.ts";
import { folderNamed } from "../../workspace/checkpoints/folder.ts";
import { keepAsPatches } from "../../workspace/travel/keep-as-patches.ts";
import { keepOnBranch } from "../../workspace/travel/keep-on-branch.ts";
import { Workspace } from "../../workspace/workspace.ts";
import type { ServiceContext } from "../context.ts";
import type { RunListing } from "../list.ts";
import type { Pruned } from "../pruned.ts";
import { restoreWork } from "../restore.ts";
import { secretsFor } from "../secrets.ts";
import { findCheckoutFor, moveToReplica } from "./move.ts";

const LIVE = { outcome: "live" as const, notes: [] };

/** Deletes one of a pool's runs, unless it is live, queued or to be spared. */
export async function prunePooled(context: ServiceContext, pool: Pool, listing: RunListing, suspended?: boolean) {
  const { store, database } = pool;
  const id = listing.run;
  const isDue = async () =>
    (await database.query("SELECT FROM brood.runs WHERE (key = $1 OR batch = $1) AND due IS NOT NULL", [id])).length >
    0;
  try {
    if (await isDue()) return LIVE;
    if (listing.status === "suspended" && !suspended) return { outcome: "suspended" as const, notes: [] };
    const isDamaged = listing.status === "unreadable";
    // It may only have been out of reach, or this machine's copy of it damaged.
    if (isDamaged && (await isReadable(pool, id))) throw new Error(listing.error);
    const writer = isDamaged ? undefined : await store.acquire(id);
    const release = writer ? () => writer.close() : isDamaged && (await store.lock(id));
    if (!release) return LIVE;
    try {
      // Someone may have resumed it in between, which nobody can while it is held.
      if (await isDue()) return LIVE;
      const pruned: Pruned = writer
        ? await saveWork(context, writer)
        : { outcome: "deleted", notes: [`Run ${id} could not be read. Any work of it was deleted with it.`] };
      if (pruned.outcome === "deleted") await store.remove(id);
      return pruned;
    } finally {
      await release();
    }
  } catch (error) {
    return { outcome: "failed" as const, notes: [`Run ${id} stays in the pool: ${messageOf(error)}`] };
  }
}

function isReadable({ database, folder }: Pool, id: string): Promise<boolean> {
  return withFolder(folder, async (root) => {
    let replica: Replica | undefined;
    try {
      replica = await Replica.open(database, id, root);
      return replica.row.seq === 0 || Boolean(fold(replica.journal.read()));
    } catch (error) {
      if (error instanceof DatabaseAway || error instanceof StoreError || (error as NodeJS.ErrnoException).syscall)
        throw error;
      return false;
    } finally {
      replica?.close();
    }
  });
}

/** Work that nobody has merged is kept in the run's project. Anywhere else it spares the run, and records nothing. */
async function saveWork(context: ServiceContext, writer: RunWriter): Promise<Pruned> {
  const { id, state, paths } = writer;
  const saved = (...notes: string[]): Pruned => ({ outcome: "deleted", notes });
  if (!state.pool || !(neverMerged(state).length > 0 || worktreesOf(state).some((each) => mayHoldWork(state, each))))
    return saved();
  const { start } = state.pool;
  const { repository } = await findCheckoutFor(context, state, start);
  if (!repository) {
    const where = `${start.folder}${start.isUncommitted ? "" : " or another clone of it"}`;
    return { outcome: "unmerged", notes: [`Run ${id} has work that is not merged. Merge or prune it in ${where}.`] };
  }
  const workspace = new Workspace(writer, context.env);
  writer.secrets = await secretsFor(context, state);
  await moveToReplica(context, writer);
  await restoreWork(writer, workspace, {});
  await writer.written();

  const worktrees = neverMerged(state);
  if (worktrees.length === 0) return saved();
  const had = `Run ${id} had work that was not merged. It is kept`;
  if (repository === paths.checkpoints) {
    const patches = await workspace.alone((_, store) => keepAsPatches(store.git, worktrees, paths.keptAfterPrune));
    return saved(`${had} for \`git apply\` in: ${namesOf(patches)}`);
  }
  const places = await workspace.alone((git) => keepOnBranch(git, writer, worktrees, repository));
  return saved(`${had} in this repository, on: ${namesOf(places)}`);
}

/** For one that is open, whose work only its checkpoints have. */
function mayHoldWork(run: RunState, { agent, files, closed }: WorktreeState): boolean {
  if (files) return false;
  // What a workflow's own code has changed is in no call's record.
  const isUnrecorded = run.folders.has(agent) && hasUnseenWriters(run, folderNamed(run, agent));
  return isUnrecorded || Boolean(closed?.files.length) || run.changes.some((change) => folderOf(change) === agent);
}

/** Into any checkout. */
function neverMerged(run: RunState): WorktreeState[] {
  const others = [...run.checkouts].flatMap(([name, record]) => (name === run.checkout ? [] : record));
  const merged = new Set(
    others.flatMap(({ changes, undone }) =>
      changes.flatMap((change) =>
        change.type === "changes.merged" && !change.unmarked && !undone.has(change.seq) ? change.commit : [],
      ),
    ),
  );
  return unmergedWork(run).filter(({ closed }) => !merged.has(closed?.commit ?? ""));
}

/** Removes the packs that no run needs, and this machine's copies of all that the pool no longer has. */
export async function pruneLeftovers({ database, folder }: Pool): Promise<void> {
  await prunePacks(database);
  await pruneCache(database, join(folder, "cache"));
  // In this order, since a run has its row before it has a replica.
  const replicas = listRunFolders(folder);
  const rows = await database.query<{ key: string }>("SELECT key FROM brood.runs WHERE key = ANY($1)", [
    replicas.map(({ id }) => id),
  ]);
  const stored = new Set(rows.map(({ key }) => key));
  for (const replica of replicas)
    if (!stored.has(replica.id)) await rm(replica.folder, { recursive: true, force: true });
}
