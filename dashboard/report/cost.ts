import type { Usage } from "../../protocol/usage.ts";
import type { AgentSummary } from "../../state/agent-summary.ts";
import type { RunSummary } from "../../state/run-summary.ts";
import type { RunState } from "../../state/state.ts";
import { formatCost, formatCount, plural } from "../text.ts";
import { type Html, html } from "./html.ts";
import { agentLink, longTable, percent } from "./parts.ts";

export function costSection(state: RunState, run: RunSummary, agents: AgentSummary[]): Html {
  // While any price is unknown, only tokens can be compared.
  const isPriced = run.usage.cost !== null;
  const weigh = ({ input, output, cost }: Usage) => (isPriced ? (cost ?? 0) : input + output);
  const ranked = (subject: string, entries: { label: Html; usage: Usage }[]) => {
    const rows = entries
      .toSorted((a, b) => weigh(b.usage) - weigh(a.usage))
      .map(({ label, usage }) => {
        const share = weigh(usage) / weigh(run.usage) || 0;
        const counts = [usage.input, usage.cachedInput, usage.output].map((count) => formatCount(usage, count));
        return html`<tr><td>${label}</td>
          <td><div class="share"><div><i style="width:${percent(share)}"></i></div>${Math.round(100 * share)}%</div></td>
          ${[...counts, formatCost(usage.cost)].map((figure) => html`<td class="number">${figure}</td>`)}</tr>`;
      });
    const headings = [subject, `Share of ${isPriced ? "cost" : "tokens"}`, "Input#", "Cached#", "Output#", "Cost#"];
    return longTable(headings, rows, 8);
  };

  const byModel = run.models.map(({ model, requests, failed, usage }) => {
    const count = plural(requests, "request") + (failed ? `, ${failed} failed` : "");
    return { label: html`<code>${model}</code> <span class="dim">${count}</span>`, usage };
  });
  const byAgent = agents.map(({ agent, usage }) => ({ label: agentLink(state, agent), usage }));
  return html`<section id="cost"><h2>Cost</h2>${ranked("By model", byModel)}${ranked("By agent", byAgent)}
    <p class="note">Input includes cached tokens. An agent's figures leave out its children's. A dash is an unknown figure.</p>
  </section>`;
}
