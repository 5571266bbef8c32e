import { plural } from "../../dashboard/text.ts";
import { summarize } from "../../orchestrator/runs/list.ts";
import { clearUnlessLive, deleteUnlessLive } from "../../orchestrator/runs/prune.ts";
import { parseDuration } from "../../orchestrator/settings/duration.ts";
import { storeFolder } from "../../orchestrator/settings/paths.ts";
import { listRuns, type StoredRun } from "../../orchestrator/store/folders.ts";
import { NewerFormat } from "../../orchestrator/store/journal.ts";
import { messageOf } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";

export default async function prune({ options }: Invocation<{ olderThan: string; suspended?: boolean }>) {
  const cutoff = Date.now() - parseDuration(options.olderThan, "--older-than");
  const runs = listRuns(storeFolder(process.env));
  let [deleted, live, suspended, failed] = [0, 0, 0, 0];
  for (const run of runs.filter(({ startedAt }) => startedAt <= cutoff)) {
    const { lastEventAt, status } = lookAt(run);
    if (lastEventAt > cutoff) continue;
    try {
      if (status === "suspended" && !options.suspended) {
        await clearUnlessLive(run);
        suspended++;
        continue;
      }
      const notes = await deleteUnlessLive(run);
      for (const note of notes ?? []) tell(note);
      if (notes) deleted++;
      else live++;
    } catch (error) {
      failed++;
      tell(`brood: Run ${run.id} stays in ${run.folder}, which may still hold work: ${messageOf(error)}`);
    }
  }
  const spared = [live > 0 && `${live} still live`, suspended > 0 && `${suspended} suspended`].filter(Boolean);
  const also = spared.length > 0 ? `, and spared ${spared.join(" and ")}` : "";
  const advice = suspended > 0 ? " To delete suspended runs too, add --suspended." : "";
  await print(`Deleted ${deleted} of ${plural(runs.length, "run")}${also}.${advice}`);
  return failed === 0 ? EXIT.succeeded : EXIT.failed;
}

function lookAt(run: StoredRun): { lastEventAt: number; status?: string } {
  try {
    return summarize(run);
  } catch (error) {
    // A damaged run has no other date. One that a newer Brood stored is left for that Brood to judge.
    return { lastEventAt: error instanceof NewerFormat ? Number.POSITIVE_INFINITY : run.startedAt };
  }
}
