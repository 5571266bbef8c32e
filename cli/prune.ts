import { plural } from "../dashboard/text.ts";
import { deleteUnlessLive } from "../orchestrator/control/delete.ts";
import { NewerFormat } from "../orchestrator/journal/journal.ts";
import { listRuns, type StoredRun, storeFolder } from "../orchestrator/journal/store.ts";
import { summarize } from "../orchestrator/journal/summary.ts";
import { parseDuration } from "../orchestrator/settings/duration.ts";
import { messageOf } from "../protocol/errors.ts";
import { EXIT } from "./exit.ts";
import { print, tell } from "./output.ts";
import type { Call } from "./program.ts";

export default async function prune({ options }: Call<{ olderThan: string }>) {
  const cutoff = Date.now() - parseDuration(options.olderThan, "--older-than");
  const runs = listRuns(storeFolder(process.env));
  const old = runs.filter((run) => run.startedAt <= cutoff && lastEventAt(run) <= cutoff);
  let [deleted, live] = [0, 0];
  for (const run of old) {
    try {
      const notes = await deleteUnlessLive(run);
      for (const note of notes ?? []) tell(note);
      if (notes) deleted++;
      else live++;
    } catch (error) {
      tell(`brood: Run ${run.id} stays in ${run.folder}, which may still hold work: ${messageOf(error)}`);
    }
  }
  const spared = live > 0 ? `, and spared ${live} still live` : "";
  await print(`Deleted ${deleted} of ${plural(runs.length, "run")}${spared}.`);
  return deleted + live === old.length ? EXIT.succeeded : EXIT.failed;
}

function lastEventAt(run: StoredRun): number {
  try {
    return summarize(run).lastEventAt;
  } catch (error) {
    // A damaged run has no other date. One that a newer Brood stored is left for that Brood to judge.
    return error instanceof NewerFormat ? Number.POSITIVE_INFINITY : run.startedAt;
  }
}
