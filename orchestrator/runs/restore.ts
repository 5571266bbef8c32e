import { folderOf, PERSONS_FOLDER } from "../../state/changes.ts";
import { ownerOf, worktreesOf } from "../../state/tree.ts";
import { UsageError } from "../../system/errors.ts";
import { namesOf } from "../../system/text/names.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { LostWork, Restoration } from "../workspace/travel/restore.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ServiceContext } from "./context.ts";
import { secretsFor } from "./secrets.ts";
import type { ResumeChoices } from "./start-request.ts";

// No step goes on as if work were there when it is not.

/** Looks for the run's work in the person's own files, which only the person may have Brood change. */
export async function checkPersonsFiles(
  writer: RunWriter,
  workspace: Workspace,
  { restore, allowMissing }: ResumeChoices,
  tell: (note: string) => void,
): Promise<void> {
  const { id, state } = writer;
  if (state.pool || !state.changes.some((change) => folderOf(change) === PERSONS_FOLDER)) return;
  const { findMissingWork } = await import("../workspace/checkpoints/missing.ts");
  return workspace.alone(async (_, store, signal) => {
    let missing = await findMissingWork(store, writer);
    if (restore && missing.restorable.length > 0) {
      await missing.restore(signal);
      tell(`The run's work was put back in: ${namesOf(missing.restorable)}`);
      missing = await findMissingWork(store, writer);
    }
    if (missing.paths.length === 0) return;
    const gone = `Work of run ${id} is missing from your files: ${namesOf(missing.paths)}`;
    if (!allowMissing) {
      const putBack = missing.restorable.length > 0 ? `To put it back and go on: brood resume ${id} --restore\n` : "";
      throw new UsageError(`${gone}\n${putBack}${wayOn(id)}`);
    }
    missing.accept();
    tell(`${gone}. The agents are told so.`);
  });
}

/**
 * Rebuilds worktrees and their branches where that is needed. Work that is lost for good is an error.
 * Resolves to what the person should hear.
 */
export async function restoreWork(writer: RunWriter, workspace: Workspace, options: Restoration): Promise<string[]> {
  const { notes, lost } = await rebuild(writer, workspace, options);
  if (lost.length > 0 && !options.allowMissing)
    throw new UsageError([...lost.map(describeLoss), wayOn(writer.id)].join("\n"));
  return [...notes, ...lost.map(describeLoss)];
}

/** The same for a merge, which need not stop for lost work that it does not take. Resolves to that work. */
export async function restoreForMerge(context: ServiceContext, writer: RunWriter, workspace: Workspace) {
  writer.secrets = await secretsFor(context, writer.state);
  const { notes, lost } = await rebuild(writer, workspace, {});
  for (const note of notes) context.warn(note);
  return lost;
}

async function rebuild(writer: RunWriter, workspace: Workspace, options: Restoration) {
  if (worktreesOf(writer.state).length === 0) return { notes: [], lost: [] };
  if (writer.state.pool) {
    const { recoverWorktrees } = await import("../workspace/travel/recover.ts");
    return { notes: await workspace.alone((git, store) => recoverWorktrees(git, store, writer)), lost: [] };
  }
  const { restoreWorktrees } = await import("../workspace/travel/restore.ts");
  return workspace.alone((git, store) => restoreWorktrees(git, store, writer, options));
}

export const describeLoss = ({ agent, lacks, folder }: LostWork) =>
  `Work of ${ownerOf(agent)} is gone from git, and the checkpoints do not have: ${namesOf(lacks)}.` +
  (folder ? ` Its files are still in ${folder}.` : "");

const wayOn = (id: string) => `To go on without it: brood resume ${id} --allow-missing`;
