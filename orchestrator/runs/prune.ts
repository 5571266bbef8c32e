import { existsSync, readdirSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unmergedWork } from "../../state/changes.ts";
import type { WorktreeState } from "../../state/state.ts";
import { worktreesOf } from "../../state/tree.ts";
import { messageOf } from "../../system/errors.ts";
import { clearAway, sweep } from "../engine/take-over.ts";
import type { RunPaths } from "../store/folders.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";
import { readOutline, type ServiceContext } from "./context.ts";
import { listRun } from "./list.ts";
import type { Pruned } from "./pruned.ts";
import { restoreWork } from "./restore.ts";
import { secretsFor } from "./secrets.ts";

export async function* pruneRuns(
  context: ServiceContext,
  { cutoff, suspended }: { cutoff: number; suspended?: boolean },
): AsyncGenerator<Pruned> {
  const { store, stores } = context;
  const { runs, missing } = (await stores?.listReachable()) ?? { runs: await store.list() };
  const pool = missing === undefined ? await stores?.findPool() : undefined;
  const pooled = pool && (await import("./pool/prune.ts"));
  for (const run of runs.filter(({ startedAt }) => startedAt <= cutoff)) {
    const listing = await listRun(store, run);
    // A damaged run has no other date than its start. One that a newer Brood stored is left for that Brood to judge.
    if (listing.status === "unreadable" ? listing.isNewer : listing.lastEventAt > cutoff) continue;
    if (run.pool && pool && pooled) {
      yield pooled.prunePooled(context, pool, listing, suspended);
      continue;
    }
    const paths = await store.pathsOf(run.id).catch(() => undefined);
    if (!paths) continue; // Another prune has come first.
    const pruned = (await store.watchdogOf(run.id))
      ? Promise.resolve<Pruned>({ outcome: "live", notes: [] })
      : listing.status === "suspended" && !suspended
        ? spare(context, run.id)
        : remove(context, run.id, paths);
    yield pruned.catch((error) => ({
      outcome: "failed" as const,
      notes: [`Run ${run.id} stays in ${paths.run}, which may still hold work: ${messageOf(error)}`],
    }));
  }
  if (missing !== undefined) yield { outcome: "failed", notes: [`No run of the pool's was pruned. ${missing}`] };
  if (pool) await pooled?.pruneLeftovers(pool);
}

async function remove(context: ServiceContext, id: string, paths: RunPaths): Promise<Pruned> {
  const { store, env } = context;
  const hasWorktrees = existsSync(paths.worktrees) || (await isImported(context, id));
  const mayHaveProcesses = await store.wasLeftServing(id);
  let writer: RunWriter | undefined;
  try {
    if (hasWorktrees || mayHaveProcesses) writer = await store.acquire(id);
  } catch (error) {
    if (hasWorktrees) throw error;
  }
  const release = writer ? () => writer.close() : !hasWorktrees && (await store.lock(id));
  if (!release) return { outcome: "live", notes: [] };
  try {
    if (writer) await clearAway(writer, env);
    else if (mayHaveProcesses) await sweep(id);
    const notes = writer ? await saveWork(context, writer) : [];
    if (existsSync(paths.kept) && readdirSync(paths.kept).length > 0)
      notes.push(`The files that run ${id} had kept from its worktrees were deleted with it.`);
    await store.remove(id);
    return { outcome: "deleted", notes };
  } finally {
    await release();
  }
}

const isImported = (context: ServiceContext, id: string) =>
  readOutline(context, id).then(
    ({ isolation }) => isolation !== undefined,
    () => false,
  );

/** Ends what the dead supervisor of a run that stays has left behind. */
async function spare({ store, env }: ServiceContext, id: string): Promise<Pruned> {
  const writer = (await store.wasLeftServing(id)) ? await store.acquire(id) : undefined;
  if (writer) await clearAway(writer, env).finally(() => writer.close());
  return { outcome: "suspended", notes: [] };
}

/** Commits what still lies in open worktrees. Nobody has heard of their leftovers, so those outlive the run. */
async function saveWork(context: ServiceContext, writer: RunWriter): Promise<string[]> {
  const { id, paths, state } = writer;
  const workspace = new Workspace(writer, context.env);
  const notes: string[] = [];
  // An imported run's work is on no branch until then.
  const isInRepository = ({ repository }: WorktreeState) => repository !== paths.checkpoints && existsSync(repository);
  if (worktreesOf(state).some((worktree) => worktree.needsRebuild && isInRepository(worktree))) {
    writer.secrets = await secretsFor(context, state);
    notes.push(...(await restoreWork(writer, workspace, { allowMissing: true, isResume: true })));
  }
  if (state.isolation && unmergedWork(state).some((worktree) => !isInRepository(worktree)))
    notes.push(`Run ${id} had work that was not merged and is in no repository. It was deleted with the run.`);
  for (const worktree of worktreesOf(state)) {
    if (!existsSync(worktree.repository)) {
      if (!worktree.files && existsSync(worktree.path))
        throw new Error(`The repository ${worktree.repository} is gone.`);
      continue;
    }
    if (existsSync(worktree.path)) {
      await workspace.close(worktree);
      const kept = join(paths.kept, worktree.agent);
      const saved = join(paths.keptAfterPrune, worktree.agent);
      if (existsSync(kept))
        await mkdir(dirname(saved), { recursive: true, mode: 0o700 }).then(() => rename(kept, saved));
      for (const note of worktree.closed?.notes ?? [])
        notes.push(`Agent ${worktree.agent} of run ${id}: ${note.replaceAll(kept, saved)}`);
    }
    await workspace.forget(worktree);
  }
  await writer.written();
  return notes;
}
