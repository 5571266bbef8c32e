import { existsSync, readdirSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { removeFolder } from "../../system/remove-folder.ts";
import { clearAway, sweep } from "../engine/take-over.ts";
import { keptFolderOf, type StoredRun, worktreesFolderOf } from "../store/folders.ts";
import { takeLock } from "../store/lock.ts";
import { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";

/** Deletes a run. Resolves to what a person should hear of that, or to undefined when the run is live. */
export async function deleteUnlessLive(run: StoredRun): Promise<string[] | undefined> {
  const hasWorktrees = existsSync(worktreesFolderOf(run));
  let writer: RunWriter | undefined;
  try {
    if (hasWorktrees || hasSocket(run)) writer = RunWriter.open(run);
  } catch (error) {
    if (hasWorktrees) throw error;
  }
  const unlock = writer ? () => writer.close() : !hasWorktrees && takeLock(run.folder);
  if (!unlock) return undefined;
  try {
    if (writer) await clearAway(writer);
    else if (hasSocket(run)) await sweep(run.id);
    const notes = writer ? await saveWork(writer) : [];
    if (existsSync(keptFolderOf(run)) && readdirSync(keptFolderOf(run)).length > 0)
      notes.push(`The files that run ${run.id} had kept from its worktrees were deleted with it.`);
    await removeFolder(run.folder);
    return notes;
  } finally {
    await unlock();
  }
}

/** Ends what the dead supervisor of a run that stays has left behind. */
export async function clearUnlessLive(run: StoredRun): Promise<void> {
  const writer = hasSocket(run) ? RunWriter.open(run) : undefined;
  if (writer) await clearAway(writer).finally(() => writer.close());
}

/** A socket is left by a supervisor that died, and perhaps its processes too. */
const hasSocket = (run: StoredRun) => existsSync(join(run.folder, "control.sock"));

/** Commits what still lies in open worktrees. Nobody has heard of their leftovers, so those outlive the run. */
async function saveWork(writer: RunWriter): Promise<string[]> {
  const { run, state } = writer;
  const workspace = new Workspace(writer, process.env);
  const notes: string[] = [];
  for (const { worktree } of state.agents.values()) {
    if (!worktree) continue;
    if (!existsSync(worktree.repository)) {
      if (!worktree.files && existsSync(worktree.path))
        throw new Error(`The repository ${worktree.repository} is gone.`);
      continue;
    }
    if (existsSync(worktree.path)) {
      await workspace.close(worktree);
      const kept = join(keptFolderOf(run), worktree.agent);
      const saved = join(run.folder, "../../kept", run.id, worktree.agent);
      if (existsSync(kept))
        await mkdir(dirname(saved), { recursive: true, mode: 0o700 }).then(() => rename(kept, saved));
      for (const note of worktree.closed?.notes ?? [])
        notes.push(`Agent ${worktree.agent} of run ${run.id}: ${note.replaceAll(kept, saved)}`);
    }
    await workspace.forget(worktree);
  }
  await writer.written();
  return notes;
}
