import { activityOf, needsAttention } from "../../../state/agent-summary.ts";
import type { AgentState } from "../../../state/state.ts";
import { agentsOf, lineageOf } from "../../../state/tree.ts";
import type { Ui } from "../scene.ts";
import { blocksOf } from "../views/detail.ts";
import { clamp } from "../views/layout.ts";
import { scrolled, TOP } from "../views/scroll.ts";
import type { Context, Situation } from "./context.ts";

export function step({ ui, listing: { rows, index } }: Context, by: number): void {
  select(ui, rows[clamp(index + by, 0, rows.length - 1)]?.agent);
}

export const stepToEnd = (context: Context, way: number) => step(context, way * context.listing.rows.length);

export function select(ui: Ui, agent: AgentState | undefined): void {
  if (!agent || agent.id === ui.selected) return;
  ui.selected = agent.id;
  ui.anchor = undefined;
}

export function scroll({ ui, scene, agent, detail }: Context, by: number): void {
  if (scene && agent && detail)
    ui.anchor = scrolled(blocksOf(scene, ui, agent, detail.width), ui.anchor, detail.height, by);
}

export function scrollToEnd(context: Context, way: number): void {
  context.ui.anchor = way < 0 ? TOP : undefined;
  scroll(context, 0);
}

/** With nothing to fold, it goes to the parent. */
export function fold({ ui, agent }: Context): void {
  if (agent?.children.length && !ui.folded.has(agent.id)) ui.folded.add(agent.id);
  else select(ui, agent?.parent);
}

export function unfold({ ui, agent }: Context): void {
  if (agent && !ui.folded.delete(agent.id)) select(ui, agent.children[0]);
}

export function toggleFold({ ui, agent }: Context): void {
  if (agent?.children.length && !ui.folded.delete(agent.id)) ui.folded.add(agent.id);
}

/** A lone lead stays open: folding it would leave nothing to see. */
export function toggleAllFolds({ ui, scene }: Context): void {
  const top = scene?.run.topLevel ?? [];
  const branches = top.length === 1 ? top.flatMap(({ children }) => children) : top;
  ui.folded = new Set(ui.folded.size > 0 ? [] : branches.map(({ id }) => id));
}

export function needingAttention({ scene }: Situation): AgentState[] {
  return scene ? [...scene.run.agents.values()].filter((agent) => needsAttention(activityOf(scene, agent))) : [];
}

/** Goes round in the order of the tree, and brings its find out from under any fold or filter. */
export function selectNextNeedingAttention(context: Context): void {
  const { ui, scene, agent } = context;
  const candidates = new Set(needingAttention(context));
  const all = scene ? agentsOf(scene.run) : [];
  const next = [...all.slice(agent ? all.indexOf(agent) + 1 : 0), ...all].find((other) => candidates.has(other));
  if (!next) return;
  for (const { id } of lineageOf(next).slice(0, -1)) ui.folded.delete(id);
  if (!context.listing.rows.some((row) => row.agent === next)) ui.filter = "";
  select(ui, next);
}

export function turnTo(ui: Ui, page: Ui["page"]): void {
  ui.page = page;
}

export function expand({ ui }: Context): void {
  ui.expanded = !ui.expanded;
}

export function showHelp({ ui }: Context): void {
  ui.help = true;
}

/** The prompt is for the lead, so the lead is what shows above it. */
export function toComposer({ ui, scene }: Context): void {
  if (!ui.composer) return;
  ui.composer.focused = true;
  select(ui, scene?.run.topLevel[0]);
}

export function suspendOrQuit({ ui, isLive, effects }: Context): void {
  if (isLive && ui.mode !== "watch") ui.notice = "Suspending the run";
  effects.interrupt();
}

/** Undoes one thing at a time. */
export function backOut(context: Context): void {
  const { ui } = context;
  if (dismissWarnings(context)) return;
  if (ui.filter) ui.filter = "";
  else if (ui.page !== "tree") ui.page = "tree";
  else if (ui.anchor) ui.anchor = undefined;
  else toComposer(context);
}

export function dismissWarnings({ ui, scene }: Context): boolean {
  const latest = scene?.warnings.at(-1)?.seq ?? 0;
  const wereUnread = latest > ui.warningsRead;
  ui.warningsRead = Math.max(latest, ui.warningsRead);
  return wereUnread;
}
