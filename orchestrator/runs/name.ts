import { fold } from "../../state/fold.ts";
import { UsageError } from "../../system/errors.ts";
import { shownName } from "../../system/text/shown-name.ts";
import { mayBeNamed } from "../store/name-marks.ts";
import type { RunStore, StoredRun } from "../store/store.ts";

const MAX_NAME_CHARACTERS = 100;

/** Refuses what could not be shown on one line, or typed again to find the run. */
export function checkName(name: string, what = "--name"): void {
  const refuse = (problem: string) => new UsageError(`${what} ${problem}. Give a short label, such as "nightly".`);
  if (name.trim() === "") throw refuse("is empty");
  if (name === "last") throw refuse('cannot be "last", which stands for a project\'s newest run');
  if (shownName(name) !== name) throw refuse("has a line break or another control character");
  if (name.trim() !== name) throw refuse("begins or ends with a space");
  if ([...name].length > MAX_NAME_CHARACTERS) throw refuse(`is over ${MAX_NAME_CHARACTERS} characters`);
}

/** The id of the first of these runs that has the name now. */
export async function findNamed(store: RunStore, runs: StoredRun[], name: string): Promise<string | undefined> {
  for (const { id, pool } of runs) {
    if (pool?.name === name) return id;
    if (pool) continue;
    // It may have been pruned since it was listed.
    const paths = await store.pathsOf(id).catch(() => undefined);
    if (!paths || !mayBeNamed(paths.run, name)) continue;
    // A damaged run keeps its name, and whoever opens it hears why. An older run must not stand in for it unnoticed.
    if ((await readName(store, id).catch(() => name)) === name) return id;
  }
  return undefined;
}

async function readName(store: RunStore, id: string): Promise<string | undefined> {
  const view = await store.open(id);
  try {
    return fold(view.readRunEvents()).started.flags.name;
  } finally {
    view.close();
  }
}
