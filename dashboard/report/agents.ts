import type { AgentSummary } from "../../state/agent-summary.ts";
import { runningMs } from "../../state/running-time.ts";
import { type Lane, type Phase, segmentsOf, timeByPhase } from "../../state/timeline.ts";
import { depthOf } from "../../state/tree.ts";
import { formatCost, formatCount, formatDuration, oneLine } from "../text.ts";
import type { Digest } from "./digest.ts";
import { type Html, html } from "./html.ts";
import { agentLink, badge, percent } from "./parts.ts";

const PHASES: Phase[] = ["model", "tool", "waiting", "backoff"];

/** The width of a bar in its own units: finer than any screen shows it. */
const WIDTH = 1000;

/** The tree, with each agent's timeline beside it. */
export function agentsSection(digest: Digest, agents: AgentSummary[]): Html {
  const total = runningMs(digest);
  const rows = agents.map((agent) => {
    const lane = digest.timeline.get(agent.agent);
    return html`<tr>
      <td class="tree" style="--depth:${depthOf(agent.agent)}"><div>${agentLink(digest.run, agent.agent)}
        <span class="dim" title="${oneLine(agent.task)}">${oneLine(agent.task, 120)}</span></div></td>
      <td>${badge(agent.state, agent.quiet ? "quiet" : agent.failure?.cause)}</td>
      <td>${lane && bar(digest, lane)}</td>
      <td class="number">${formatCount(agent.usage)}</td>
      <td class="number">${formatCost(agent.usage.cost)}</td></tr>`;
  });
  const axis = [0, total / 2, total].map((ms) => html`<span>${ms ? formatDuration(ms) : "0"}</span>`);
  return html`<section id="agents"><h2>Agents</h2>
    <div class="card"><table class="lanes"><thead><tr><th>Agent</th><th>Status</th>
      <th><div class="axis">${axis}</div></th><th class="number">Tokens</th><th class="number">Cost</th>
    </tr></thead><tbody>${rows}</tbody></table></div>
    <p class="note legend">${PHASES.map((phase) => html`<span><i class="${phase}"></i>${phase}</span>`)}
      <span><b class="mark">▼</b> recovery</span>
      ${digest.run.periods.length > 1 && html`<span><i class="resume"></i>resume (time spent suspended is left out)</span>`}
    </p></section>`;
}

function bar(digest: Digest, lane: Lane): Html {
  const share = (ms: number) => ms / (runningMs(digest) || 1);
  const left = (at: number) => percent(share(runningMs(digest, at)));
  const times = timeByPhase(digest, lane);
  const segments = segmentsOf(digest, lane);
  // One path a phase keeps the page light with hundreds of agents and thousands of segments.
  const paths = PHASES.map((phase) => {
    const own = segments.filter((segment) => segment.phase === phase);
    const strokes = own.map(({ start, end }) => {
      const [from, to] = [WIDTH * share(start), WIDTH * share(end)];
      return `M${from.toFixed(1)} 7h${Math.max(to - from, 1).toFixed(1)}`;
    });
    return own.length > 0 && html`<path class="${phase}" d="${strokes.join("")}"/>`;
  });
  const spent = PHASES.filter((phase) => times[phase] > 0)
    .map((phase) => `${phase} ${formatDuration(times[phase])}`)
    .join(", ");
  const marks = lane.marks.map(
    ({ at, cause, action }) => html`<b class="mark" style="left:${left(at)}" title="${cause}: ${action}">▼</b>`,
  );
  const resumes = digest.run.periods
    .slice(1)
    .map(({ start }) => html`<i class="resume" style="left:${left(start)}"></i>`);
  return html`<div class="bar" title="${spent}"><svg role="img" aria-label="${spent}" viewBox="0 0 ${WIDTH} 14"
    preserveAspectRatio="none">${paths}</svg>${resumes}${marks}</div>`;
}
