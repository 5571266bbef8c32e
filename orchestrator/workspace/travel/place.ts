import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Draft, EventOf } from "../../../protocol/events.ts";
import type { Place } from "../../../protocol/worktree-events.ts";
import type { RunState } from "../../../state/state.ts";
import type { RunPaths } from "../../store/folders.ts";
import type { RunWriter } from "../../store/run-writer.ts";

// The place of a pool's run. Its paths and processes mean nothing anywhere else, even where the paths are the same.

type Folders = Pick<EventOf<"run.moved">, "root" | "project" | "cwd">;
type Holder = Pick<RunWriter, "state" | "paths">;

const markFileOf = (paths: RunPaths) => join(paths.run, "place");

export function isHere({ state, paths }: Holder): boolean {
  return existsSync(markFileOf(paths)) && readFileSync(markFileOf(paths), "utf8") === state.mark;
}

/** A place in the holder's own folder, for the caller to record. */
export function newPlace(
  paths: RunPaths,
  given: Omit<Place, "output" | "worktrees" | "mark"> & { mark?: string },
): Place {
  const { mark = randomBytes(5).toString("hex") } = given;
  writeFileSync(markFileOf(paths), mark);
  return { ...given, mark, output: paths.output, worktrees: paths.worktrees };
}

/** The run's folders, as they lie below another top. */
export function foldersBelow(root: string, { started }: RunState): Folders {
  const below = (folder: string) => join(root, relative(started.root ?? started.project, folder));
  return { root, project: below(started.project), cwd: below(started.cwd) };
}

/** Moves a pool's run that is elsewhere to its holder's checkpoints. */
export async function bringHere(writer: RunWriter): Promise<void> {
  if (!isHere(writer)) await moveToCheckpoints(writer);
}

/** For what needs no checkout of the person's, and must leave it as it is. Any other run stays where it is. */
export async function moveToCheckpoints(writer: RunWriter): Promise<void> {
  const { state, paths } = writer;
  const root = join(paths.run, "project");
  if (!state.pool || (isHere(writer) && state.started.root === root)) return;
  const folders = foldersBelow(root, state);
  mkdirSync(folders.cwd, { recursive: true });
  await move(writer, { ...folders, pool: newPlace(paths, { start: state.pool.start, repository: paths.checkpoints }) });
}

export function move(writer: RunWriter, to: Omit<Draft<EventOf<"run.moved">>, "type">): Promise<void> {
  writer.record({ type: "run.moved", ...to });
  return writer.written();
}
