import { plural } from "../../dashboard/text.ts";
import { parseDuration } from "../../orchestrator/settings/duration.ts";
import { EXIT } from "../exit.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function prune({ cwd, options }: Invocation<{ olderThan: string; suspended?: boolean }>) {
  const cutoff = Date.now() - parseDuration(options.olderThan, "--older-than");
  const runs = openService(cwd);
  const total = (await runs.stored()).length;
  const counts = { deleted: 0, live: 0, suspended: 0, failed: 0 };
  for await (const { outcome, notes } of runs.prune({ cutoff, suspended: options.suspended })) {
    counts[outcome]++;
    for (const note of notes) tell(outcome === "failed" ? `brood: ${note}` : note);
  }
  const { deleted, live, suspended, failed } = counts;
  const spared = [live > 0 && `${live} still live`, suspended > 0 && `${suspended} suspended`].filter(Boolean);
  const also = spared.length > 0 ? `, and spared ${spared.join(" and ")}` : "";
  const advice = suspended > 0 ? " To delete suspended runs too, add --suspended." : "";
  await print(`Deleted ${deleted} of ${plural(total, "run")}${also}.${advice}`);
  return failed === 0 ? EXIT.succeeded : EXIT.failed;
}
