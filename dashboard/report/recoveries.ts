import { runningMs } from "../../state/running-time.ts";
import { describeRecovery, formatDuration, oneLine } from "../text.ts";
import type { Digest } from "./digest.ts";
import { type Html, html } from "./html.ts";
import { agentLink, longTable } from "./parts.ts";

export function recoveriesSection(digest: Digest): Html {
  const rows = digest.recoveries.map((recovery) => {
    const agent = digest.run.agents.get(recovery.agent);
    return html`<tr><td class="number">${formatDuration(runningMs(digest, Date.parse(recovery.time)))}</td>
      <td>${agent && agentLink(digest.run, agent.id, `event-${recovery.seq}`)}</td>
      <td>${describeRecovery(recovery)}</td>
      <td class="dim">${oneLine(recovery.message ?? "")}</td></tr>`;
  });
  return html`<section id="recoveries"><h2>Recoveries</h2>
    ${rows.length > 0 ? longTable(["At#", "Agent", "Cause and action", "Detail"], rows) : html`<p>None.</p>`}
  </section>`;
}
