import { plural } from "../../dashboard/text.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { parseDuration } from "../../orchestrator/settings/duration.ts";
import { UsageError } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { print, printRegardless, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function prune(invocation: Invocation<{ olderThan?: string; suspended?: boolean; branches?: boolean }>) {
  const { options } = invocation;
  const { olderThan, suspended, branches } = options;
  if (olderThan === undefined && !branches)
    throw new UsageError("Say what to prune: --older-than <duration> for runs, --branches for branches, or both.");
  if (olderThan === undefined && suspended)
    throw new UsageError("--suspended is about runs, and needs --older-than <duration>.");
  const cutoff = olderThan === undefined ? undefined : Date.now() - parseDuration(olderThan, "--older-than");
  const runs = openService(invocation);
  // First, while the runs can still say what their branches lack.
  if (branches) await pruneBranches(runs);
  return cutoff === undefined ? EXIT.succeeded : pruneRuns(runs, { cutoff, suspended });
}

async function pruneBranches(runs: Runs): Promise<void> {
  let [total, removed] = [0, 0];
  for await (const { name, commit, reason } of await runs.pruneBranches()) {
    total++;
    if (!reason) removed++;
    await printRegardless(reason ? `Kept ${name}: ${reason}.` : `Removed ${name} (was ${commit.slice(0, 10)}).`);
  }
  await printRegardless(describeRemoved(removed, total));
}

function describeRemoved(removed: number, total: number): string {
  if (total === 0) return "Brood has no branch here.";
  if (total === 1) return `${removed === 1 ? "Removed" : "Kept"} Brood's only branch.`;
  return `Removed ${removed} of Brood's ${total} branches.`;
}

async function pruneRuns(runs: Runs, options: { cutoff: number; suspended?: boolean }): Promise<number> {
  const total = (await runs.reachable()).runs.length;
  const counts = { deleted: 0, live: 0, suspended: 0, unmerged: 0, failed: 0 };
  for await (const { outcome, notes } of runs.prune(options)) {
    counts[outcome]++;
    for (const note of notes) tell(outcome === "failed" ? `brood: ${note}` : note);
  }
  const { deleted, live, suspended, unmerged, failed } = counts;
  const spared = [
    live > 0 && `${live} still live`,
    suspended > 0 && `${suspended} suspended`,
    unmerged > 0 && `${unmerged} with unmerged work`,
  ].filter(Boolean);
  const also = spared.length > 0 ? `, and spared ${spared.join(" and ")}` : "";
  const advice = suspended > 0 ? " To delete suspended runs too, add --suspended." : "";
  await print(`Deleted ${deleted} of ${plural(total, "run")}${also}.${advice}`);
  return failed === 0 ? EXIT.succeeded : EXIT.failed;
}
