import { folderOf, PERSONS_FOLDER } from "../../state/changes.ts";
import { ownerOf, worktreesOf } from "../../state/tree.ts";
import { UsageError } from "../../system/errors.ts";
import { namesOf } from "../../system/text/names.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { LostWork, Restoration } from "../workspace/travel/restore.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ResumeChoices } from "./start-request.ts";

// No step goes on as if work were there when it is not. Each function resolves to what the person should hear.

/** Looks for the run's work in the person's own files, which only the person may have Brood change. */
export async function checkPersonsFiles(
  writer: RunWriter,
  workspace: Workspace,
  { restore, allowMissing }: ResumeChoices,
): Promise<string[]> {
  const { id, state } = writer;
  if (!state.changes.some((change) => folderOf(change) === PERSONS_FOLDER)) return [];
  const { findMissingWork } = await import("../workspace/checkpoints/missing.ts");
  return workspace.alone(async (_, store, signal) => {
    const notes: string[] = [];
    let missing = await findMissingWork(store, writer);
    if (restore && missing.restorable.length > 0) {
      await missing.restore(signal);
      notes.push(`The run's work was put back in: ${namesOf(missing.restorable)}`);
      missing = await findMissingWork(store, writer);
    }
    if (missing.paths.length === 0) return notes;
    const gone = `Work of run ${id} is missing from your files: ${namesOf(missing.paths)}`;
    if (!allowMissing) {
      const putBack = missing.restorable.length > 0 ? `To put it back and go on: brood resume ${id} --restore\n` : "";
      throw new UsageError(`${gone}\n${putBack}${wayOn(id)}`);
    }
    missing.accept();
    return [...notes, `${gone}. The agents are told so.`];
  });
}

/** Rebuilds worktrees and their branches where that is needed. Work that is lost for good is an error. */
export async function restoreWork(writer: RunWriter, workspace: Workspace, options: Restoration): Promise<string[]> {
  const { rebuilt, lost } = await tryToRestore(writer, workspace, options);
  if (lost.length > 0 && !options.allowMissing)
    throw new UsageError([...lost.map(describeLoss), wayOn(writer.id)].join("\n"));
  const which = rebuilt.length === 1 ? ownerOf(rebuilt[0] ?? "") : `agents ${namesOf(rebuilt)}`;
  return [
    ...(rebuilt.length > 0
      ? [`The commits or the folder of ${which} were gone, and have been rebuilt from the checkpoints.`]
      : []),
    ...lost.map(describeLoss),
  ];
}

/** For a merge, which fails by itself if it needs work that is lost. */
export async function tryToRestore(writer: RunWriter, workspace: Workspace, options: Restoration = {}) {
  if (worktreesOf(writer.state).length === 0) return { rebuilt: [], lost: [] };
  const { restoreWorktrees } = await import("../workspace/travel/restore.ts");
  return workspace.alone((git, store) => restoreWorktrees(git, store, writer, options));
}

export const describeLoss = ({ agent, lacks, folder }: LostWork) =>
  `Work of ${ownerOf(agent)} is gone from git, and the checkpoints do not have: ${namesOf(lacks)}.` +
  (folder ? ` Its files are still in ${folder}.` : "");

const wayOn = (id: string) => `To go on without it: brood resume ${id} --allow-missing`;
