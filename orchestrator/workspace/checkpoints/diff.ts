import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Diff, DiffRequest, FileDiff, Transition } from "../../../protocol/changes.ts";
import { describeDoubts, describeGaps } from "../../../state/change-notes.ts";
import { changesInEffect, undoneChanges } from "../../../state/change-selection.ts";
import { byPath, netFiles, PERSONS_FOLDER } from "../../../state/changes.ts";
import type { RunState } from "../../../state/state.ts";
import { worktreesOf } from "../../../state/tree.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunPaths } from "../../store/folders.ts";
import { Git, GitError } from "../git.ts";
import { type WorkSource, workOf, workOfRun } from "./agent-work.ts";
import { folderNamed, fromProject } from "./folder.ts";
import { describeUnkept, keptSteps } from "./kept-steps.ts";
import { patchesOf } from "./patch.ts";
import { netChanges } from "./replay.ts";
import { CheckpointStore } from "./store.ts";
import { isSame } from "./versions.ts";

interface DiffSource {
  run: RunState;
  paths: RunPaths;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** Needs no hold on the run, and writes nothing to its folder. Without git, or past `signal`, it has only the names. */
export async function readDiff({ run, paths, env, signal }: DiffSource, request: DiffRequest): Promise<Diff> {
  const scratch = await mkdtemp(join(tmpdir(), "brood-diff-"));
  try {
    // It carries no run's mark, or the end of that run would end it too.
    const git = new Git({ run: "diff", cwd: scratch, env, scratch });
    const { steps: all, notes } = await stepsFor({ git, run, checkpoints: paths.checkpoints }, request);
    const folder = folderNamed(run, PERSONS_FOLDER);
    const { steps, unkept } = keptSteps(folder, all);
    const store = new CheckpointStore(signal ? git.until(signal) : git, join(scratch, "store"));
    const repositories = new Set(run.pool ? [] : worktreesOf(run).map(({ repository }) => repository));
    store.borrowFrom([paths.checkpoints, ...repositories]);
    const named = <File extends { path: string }>(file: File) => ({ ...file, path: fromProject(folder, file.path) });
    try {
      const changes = await netChanges(store.git, steps);
      const files = [...(await patchesOf(store.git, changes, request)).map(named), ...namesOnly(unkept)];
      return {
        files: files.sort(byPath),
        notes: [...notes, ...describeUnkept(netFiles(unkept)), ...describeLimits(changes.map(named))],
      };
    } catch (error) {
      if (!(error instanceof UsageError) && !signal?.aborted) throw error;
      const why = error instanceof GitError && error.wasNotStarted ? "git could not be started" : messageOf(error);
      return { files: namesOnly(all.flat()), notes: [...notes, `Only the names of the files can be shown: ${why}`] };
    }
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function stepsFor(source: WorkSource, { agent, inPersonsFiles, undone }: DiffRequest) {
  const { run } = source;
  if (undone) {
    // The work of an undone merge is unmerged again, and shows in its worktree.
    const own = undoneChanges(run).filter(({ change }) => change.type !== "changes.merged");
    return { steps: own.map(({ transitions }) => transitions), notes: [] };
  }
  if (agent !== undefined) return workOf(source, agent);
  if (run.isolation && !inPersonsFiles) return workOfRun(source);
  const { changes, steps } = changesInEffect(run);
  return {
    steps,
    notes: [...describeDoubts(changes), ...describeGaps(run, undefined, (folder) => folder === PERSONS_FOLDER)],
  };
}

function namesOnly(changes: Transition[]): FileDiff[] {
  return netFiles(changes).map((file) => ({ ...file, added: null, removed: null, patch: new Uint8Array() }));
}

/** What a patch cannot say. */
function describeLimits(changes: Transition[]): string[] {
  const groups = [...Map.groupBy(changes, ({ path }) => path)];
  const inStretches = groups.flatMap(([path, stretches]) => (stretches.length > 1 ? path : []));
  const inModeOnly = changes.flatMap(({ path, before, after }) => (isSame(before, after) ? path : []));
  return [
    inStretches.length > 0 &&
      `Someone else changed the same lines in between, so these files have several patches, which may not apply in a row: ${namesOf(inStretches)}`,
    inModeOnly.length > 0 &&
      `Only the permissions of these files changed, which a patch cannot show: ${namesOf(inModeOnly)}`,
  ].filter((note) => note !== false);
}
