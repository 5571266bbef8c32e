import stringWidth from "string-width";
import { activityOf, needsAttention, summarizeAgent } from "../../../state/agent-summary.ts";
import type { AgentState } from "../../../state/state.ts";
import { descendantsOf, lineageOf } from "../../../state/tree.ts";
import { describeCall, nameOf } from "../../text.ts";
import type { Scene, Ui } from "../scene.ts";
import { clamp, fit } from "./layout.ts";
import { lookOf } from "./looks.ts";
import { accent, alarm, bold, chip, dim } from "./style.ts";

export interface Row {
  agent: AgentState;
  /** The lines that tie it to its parent. */
  guide: string;
  isFolded: boolean;
}

/** The agents that are not folded or filtered away, in the order of the tree. */
export interface Listing {
  rows: Row[];
  /** Of the selected row. */
  index: number;
}

export function listingOf(scene: Scene, { folded, filter, selected }: Ui): Listing {
  const shown = filter ? matching(scene, filter) : undefined;
  const rows: Row[] = [];
  const list = (siblings: readonly AgentState[], indent?: string) => {
    const visible = shown ? siblings.filter((agent) => shown.has(agent)) : siblings;
    for (const agent of visible) {
      const [tie, stem] = agent === visible.at(-1) ? ["└ ", "  "] : ["├ ", "│ "];
      const isFolded = !shown && folded.has(agent.id) && agent.children.length > 0;
      rows.push({ agent, guide: indent === undefined ? "" : indent + tie, isFolded });
      if (!isFolded) list(agent.children, indent === undefined ? "" : indent + stem);
    }
  };
  list(scene.run.topLevel);
  const nearest = selected
    ? rows.findLastIndex(({ agent }) => `${selected}.`.startsWith(`${agent.id}.`))
    : rows.findIndex(({ agent }) => !agent.ended);
  return { rows, index: Math.max(0, nearest) };
}

/** Those whose id, name, label, state, task or call holds the text, with the agents above them. */
function matching(scene: Scene, filter: string): Set<AgentState> {
  const matches = (agent: AgentState) => {
    const summary = summarizeAgent(scene, agent);
    const calls = agent.tools.values().map(({ tool, args }) => (tool === "delegate" ? "" : describeCall(tool, args)));
    const facts = [
      agent.id,
      agent.name,
      summary.label,
      lookOf(summary),
      summary.state,
      agent.task.slice(0, 1000),
      ...calls,
    ];
    return facts.join(" ").toLowerCase().includes(filter.toLowerCase());
  };
  return new Set(scene.run.agents.values().filter(matches).flatMap(lineageOf));
}

/** The rows that fit, with the selected one as near the middle as the ends allow, each with its label. */
export function labelled(scene: Scene, { rows, index }: Listing, height: number, widest: number) {
  const top = clamp(index - Math.floor(height / 2), 0, rows.length - height);
  const visible = rows.slice(top, top + height).map((row, offset) => ({
    agent: row.agent,
    label: labelOf(scene, row, top + offset === index),
  }));
  const labelWidth = clamp(Math.max(...visible.map(({ label }) => stringWidth(label))), 14, widest);
  return { labelWidth, rows: visible.map(({ agent, label }) => ({ agent, label: fit(label, labelWidth) })) };
}

function labelOf(scene: Scene, { agent, guide, isFolded }: Row, isSelected: boolean): string {
  const name = nameOf(scene.run, agent);
  const title = isSelected ? chip(`${agent.id} ${name}`) : `${bold(agent.id)} ${name}`;
  const hidden = isFolded ? descendantsOf(agent) : [];
  const hidesProblem = hidden.some((below) => needsAttention(activityOf(scene, below)));
  const fold = hidesProblem ? alarm(` +${hidden.length}!`) : dim(isFolded ? ` +${hidden.length}` : "");
  return (isSelected ? accent("❯ ") : "  ") + dim(guide) + title + fold;
}
