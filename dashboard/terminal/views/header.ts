import stringWidth from "string-width";
import { activityOf } from "../../../state/agent-summary.ts";
import { batchProgress } from "../../../state/batch.ts";
import { type RunSummary, summarizeRun } from "../../../state/run-summary.ts";
import { isLive } from "../../../state/snapshot.ts";
import type { RunState } from "../../../state/state.ts";
import { briefCache } from "../../cache.ts";
import { describeWait } from "../../keep-alive.ts";
import {
  describeProgress,
  describeStatus,
  formatCost,
  formatCount,
  formatTokens,
  oneLine,
  plural,
} from "../../text.ts";
import type { Scene } from "../scene.ts";
import { asManyAsFit, gauge, spread } from "./layout.ts";
import { elapsed, LOOKS, lookOf } from "./looks.ts";
import { accent, alarm, bold, chip, dim, good, wary } from "./style.ts";

export const BRAND = chip(" brood ");
const ROOMY = 120;
const MACHINE_WIDTH = 24;
const FRESH_MS = 8000;
const NEARLY_SPENT = 0.8;

/** The run and its totals; then how many agents are in each state, and what is left of the budget. */
export function drawHeader(scene: Scene, width: number): string[] {
  const summary = summarizeRun(scene);
  const { usage, cache } = summary;
  const title = oneLine(summary.name ? `${summary.name}: ${summary.title}` : summary.title, width);
  const isRoomy = width >= ROOMY;
  const totals = [
    isRoomy ? dim(summary.run) : "",
    elapsed(summary.runningMs),
    `${formatCount(usage)} ${dim("tokens")}`,
    usage.cost === null ? "" : bold(formatCost(usage.cost)),
  ];
  const progress = progressOf(scene, isRoomy ? 12 : 0);
  const budget = asManyAsFit(
    budgetsOf(scene.run, isRoomy ? 12 : 5),
    "  ",
    Math.min(width * 0.7, width - stringWidth(progress) - 4),
  );
  const counts = asManyAsFit(
    [progress, freshRecovery(scene), ...censusOf(scene), cache ? dim(briefCache(cache)) : ""],
    "  ",
    width - stringWidth(budget) - 4,
  );
  return [
    `${spread(`${BRAND} ${statusLine(scene, summary)}  ${title}`, ` ${totals.filter(Boolean).join(dim(" · "))}`, width - 1)} `,
    `${spread(` ${counts}`, budget, width - 1)} `,
  ];
}

function statusLine({ run }: Scene, summary: RunSummary): string {
  const [status, { end }] = [describeStatus(summary), summary];
  const machine = summary.pool?.machine ? dim(` on ${oneLine(summary.pool.machine, MACHINE_WIDTH)}`) : "";
  const kept = machine + (summary.keptAlive ? dim(" kept alive") : "");
  if (status === "running") return run.aborting ? wary("⊘ aborting") : good("● running") + kept;
  const wait = describeWait(summary);
  if (wait) return wary(`↻ ${wait}`);
  const { sign, style } = LOOKS[status];
  return style(`${sign} ${status}${end?.cause ? ` (${end.cause})` : ""}`);
}

function progressOf({ run, now }: Scene, gaugeWidth: number): string {
  const batch = batchProgress(run, now);
  return batch ? `${gauge(batch.done / batch.total, gaugeWidth, accent)} ${describeProgress(batch)}`.trimStart() : "";
}

/** A restart is over in an instant, and its agent may be out of sight. */
function freshRecovery(scene: Scene): string {
  const lasts = scene.timeline
    .entries()
    .filter(([, { marks }]) => marks.length > 0)
    .flatMap(([agent, { marks }]) => marks.slice(-1).map((mark) => ({ agent, ...mark })));
  const [latest] = lasts.toArray().sort((a, b) => b.at - a.at);
  const isFresh = latest && isLive(scene) && scene.now - latest.at < FRESH_MS;
  return isFresh ? wary(`↻ ${latest.agent} ${latest.cause}: ${latest.action}`) : "";
}

/** The states that need a person come first, so a narrow terminal keeps them. */
function censusOf(scene: Scene): string[] {
  const agents = [...scene.run.agents.values()];
  const byState = Map.groupBy(agents, (agent): string => lookOf(activityOf(scene, agent)));
  const recoveries = agents.reduce((sum, agent) => sum + agent.recoveries, 0);
  return [
    ...Object.entries(LOOKS).map(([state, { sign, style }]) => {
      const count = byState.get(state)?.length;
      return count ? `${style(`${sign} ${count}`)} ${dim(state)}` : "";
    }),
    recoveries > 0 ? dim(`(${plural(recoveries, "recovery", "recoveries")})`) : "",
  ];
}

function budgetsOf({ started: { budget }, spent }: RunState, gaugeWidth: number): string[] {
  const left = (limit: number | null, used: number, format: (amount: number) => string) => {
    if (limit === null) return "";
    const share = limit > 0 ? used / limit : 1;
    const bar = gauge(1 - share, gaugeWidth, share >= NEARLY_SPENT ? alarm : good);
    return `${bar} ${format(Math.max(0, limit - used))} ${dim(`of ${format(limit)} left`)}`;
  };
  return [left(budget.cost, spent.cost, formatCost), left(budget.tokens, spent.tokens, formatTokens)];
}
