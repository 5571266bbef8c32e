import { formatCost, formatCount, formatDuration } from "../../dashboard/text.ts";
import { parseDuration } from "../../orchestrator/settings/duration.ts";
import type { UsageRow } from "../../state/usage-table.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

const FLOOR_NOTE = "≥ marks a sum that lacks some requests: their model has no price, or their server gave no count.";

export async function usage(invocation: Invocation<{ by: string; since?: string; here?: boolean; json?: boolean }>) {
  const { by, since, here, json } = invocation.options;
  const cutoff = since === undefined ? undefined : Date.now() - parseDuration(since, "--since");
  const { rows, total } = await openService(invocation).usage({ by, since: cutoff, here });
  if (json) return printJson([rows.map(({ knownCost, ...row }) => row)]);
  if (rows.length === 0)
    return print(`No usage was found${here ? " for this project" : ""}${since ? ` in the last ${since}` : ""}.`);
  const heading = [by.toUpperCase(), "AGENTS", "SUCCEEDED", "TIME", "INPUT", "CACHED", "OUTPUT", "COST"];
  const text = table([heading, ...(rows.length > 1 ? [...rows, total] : rows).map(asRow)]);
  await print(total.usage.incomplete || isCostAFloor(total) ? `${text}\n\n${FLOOR_NOTE}` : text);
}

function asRow(row: UsageRow): string[] {
  const { key, agents, succeeded, ms, usage, knownCost } = row;
  return [
    key,
    String(agents),
    // Rounded down, so that 100% means all.
    `${succeeded} (${Math.floor((100 * succeeded) / agents)}%)`,
    formatDuration(ms),
    ...[usage.input, usage.cachedInput, usage.output].map((count) => formatCount(usage, count)),
    isCostAFloor(row) ? `≥${formatCost(knownCost).replace(/^<.*/, "$0")}` : formatCost(usage.cost),
  ];
}

const isCostAFloor = ({ usage, knownCost }: UsageRow) => usage.cost === null && knownCost > 0;
