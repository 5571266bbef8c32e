import { UsageError } from "../../../system/errors.ts";
import type { Git } from "../git.ts";
import { setEntries } from "../trees.ts";
import { blobIdOf } from "./store.ts";

const MAX_LISTING_MS = 60_000;
/** A `.gitignore` that ignores itself is taken too, so that a checkpoint shows all the rules that it was made under. */
const LIST_NEW = [
  "ls-files",
  "-z",
  "--others",
  "--exclude-standard",
  "--exclude=.brood-*.tmp",
  "--exclude=!.gitignore",
];
const PLACEHOLDER = { mode: "100644", object: blobIdOf(Buffer.alloc(0)) };

/** The folder cannot have checkpoints, and trying again would not help. The message is the reason. */
export class OverLimit extends UsageError {}

/** What may differ between a folder and an index: entries whose files look changed, files that have no entry, and repositories that have none. */
export async function listChanged(anyTime: Git): Promise<{ stale: string[]; fresh: string[]; repositories: string[] }> {
  const timeUp = AbortSignal.timeout(MAX_LISTING_MS);
  const git = anyTime.until(timeUp);
  try {
    let [stale, fresh] = await Promise.all([git.records("diff-files", "-z", "--name-only"), git.records(...LIST_NEW)]);
    // Git lists a repository as a folder, and looks into it only if the index has an entry there.
    const entered = new Set<string>();
    for (;;) {
      const repositories = fresh.filter((path) => path.endsWith("/") && !entered.has(path));
      if (repositories.length === 0)
        return { stale, fresh: fresh.filter((path) => !entered.has(path)), repositories: [...entered] };
      const placeholders = repositories.map((path) => `${path}.brood-placeholder.tmp`);
      await setEntries(
        git,
        placeholders.map((path) => [path, PLACEHOLDER]),
      );
      for (const path of repositories) entered.add(path);
      stale = stale.concat(placeholders);
      fresh = await git.records(...LIST_NEW);
    }
  } catch (error) {
    throw timeUp.aborted ? new OverLimit("its folder takes over a minute to list") : error;
  }
}
