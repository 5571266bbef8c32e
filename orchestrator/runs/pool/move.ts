import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Draft, EventOf } from "../../../protocol/events.ts";
import type { Flags } from "../../../protocol/plan.ts";
import type { Start } from "../../../protocol/worktree-events.ts";
import type { RunState } from "../../../state/state.ts";
import { UsageError } from "../../../system/errors.ts";
import { isCheckout } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import type { CheckedOut } from "../../pool/files/check-out-project.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { projectFolder } from "../../settings/project.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { repositoryOf } from "../../workspace/checkout.ts";
import { CheckpointStore } from "../../workspace/checkpoints/store.ts";
import { Git } from "../../workspace/git.ts";
import { findRoot } from "../../workspace/root.ts";
import { foldersBelow, isHere, move, moveToCheckpoints, newPlace } from "../../workspace/travel/place.ts";
import { isSameProject } from "../../workspace/travel/same-project.ts";
import type { ServiceContext } from "../context.ts";

// Whoever holds a pool's run and needs its files first moves it to where they are.

interface OnMachine {
  /** Hexadecimal, and another for each life. */
  mark: string;
  flags: Flags;
  /** Whether the run is a batch, or a slice of one. */
  isBatch?: boolean;
  /** Its file on this machine. */
  workflow?: string;
}

/**
 * Gives a run the checkout that a machine has made for it. Resolves to what a first `run.started` needs for that. A run
 * that has begun is moved instead, and its files must have been fetched.
 */
export async function placeOnMachine(
  writer: RunWriter,
  { start, ...folders }: CheckedOut,
  { mark, flags, isBatch, workflow }: OnMachine,
): Promise<Partial<Draft<EventOf<"run.started">>>> {
  const isShared = !(flags.readOnly || (isBatch && flags.worktree)) || undefined;
  const pool = newPlace(writer.paths, { start, mark, repository: join(folders.root, ".git"), isShared });
  if (writer.isEmpty) return { ...folders, pool };
  await move(writer, { ...folders, workflow, pool });
  return {};
}

/** For an abort or an export, which can be done from any folder. */
export async function moveToReplica({ store }: ServiceContext, writer: RunWriter): Promise<void> {
  await store.filesOf(writer.id);
  await moveToCheckpoints(writer);
}

/** For what reads or changes the person's files. */
export async function moveToCheckout(context: ServiceContext, writer: RunWriter, start: Start): Promise<void> {
  const { state, paths } = writer;
  const { root, repository } = await needCheckoutFor(context, state, start);
  const checkout = nameOf(root, state);
  if (isHere(writer) && state.pool?.checkout === checkout && state.pool.repository === repository) return;
  await move(writer, { ...foldersBelow(root, state), pool: newPlace(paths, { start, repository, checkout }) });
}

/** The top of the person's folder. It has a `repository` only if it is the run's project: its own, or the checkpoints. */
export async function findCheckoutFor(context: ServiceContext, { id, started }: RunState, start: Start) {
  const [cwd, env] = [realPath(context.cwd ?? process.cwd()), runEnvironment(context.env, started)];
  const root = await findRoot({ cwd, project: projectFolder(cwd) }, env);
  const paths = await context.store.filesOf(id);
  const git = new Git({ run: "check", cwd: root, env, scratch: paths.scratch });
  const isAtHome = root === start.folder;
  // A project with no commit is known only by its folder.
  if (!isCheckout(root)) return { root, repository: isAtHome && start.isUncommitted ? paths.checkpoints : undefined };
  const pooled = new CheckpointStore(git, paths.checkpoints).git;
  const isSame = (isAtHome && start.isUncommitted) || (await isSameProject(git, pooled, start));
  return { root, repository: isSame ? await repositoryOf(git) : undefined };
}

/** The same, but another project is refused. */
export async function needCheckoutFor(context: ServiceContext, run: RunState, start: Start) {
  const { root, repository } = await findCheckoutFor(context, run, start);
  if (repository) return { root, repository };
  const where = start.isUncommitted ? `in ${start.folder}` : "in a clone of the repository that it was sent from";
  throw new UsageError(
    `Run ${run.id} was sent from ${start.folder}, and what is in ${root} is another project, so nothing was changed. Try again ${where}.`,
  );
}

/** A checkout's name ends in when the run first came to it, since a later clone may get the same folder and inode. */
function nameOf(root: string, { checkouts }: RunState): string {
  const { ino, birthtimeMs, ctimeMs } = statSync(root);
  const folder = hash("sha256", `${root} ${ino}`).slice(0, 16);
  // Where a file system knows no time of birth, Node may give that of the last change.
  const bornAt = birthtimeMs === ctimeMs ? 0 : birthtimeMs;
  const isThis = (name: string) => name.startsWith(`${folder}-`) && Number(name.split("-")[1]) >= bornAt;
  return [...checkouts.keys()].findLast(isThis) ?? `${folder}-${Math.ceil(Math.max(Date.now(), bornAt))}`;
}
