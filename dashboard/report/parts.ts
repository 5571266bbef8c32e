import type { DisplayState } from "../../state/display-state.ts";
import type { RunStatus } from "../../state/snapshot.ts";
import type { RunState } from "../../state/state.ts";
import { findAgent } from "../../state/tree.ts";
import { nameOf } from "../text.ts";
import { type Html, html } from "./html.ts";

const SIGNS: Partial<Record<DisplayState | RunStatus, string>> = {
  succeeded: "✓",
  failed: "✕",
  aborted: "■",
  suspended: "‖",
  paused: "‖",
};

export const signOf = (status: DisplayState | RunStatus) => SIGNS[status] ?? "●";

/** A sign and a word, so that colour is never the only signal. */
export function badge(status: DisplayState | RunStatus, cause?: string): Html {
  return html`<span class="badge ${status}">${signOf(status)} ${status}${cause && `: ${cause}`}</span>`;
}

/** The target lies inside the agent's folded conversation, which a browser unfolds to reach it. */
export function agentLink(run: RunState, id: string, target = `agent-${id}`): Html {
  return html`<a class="agent" href="#${target}"><b>${id}</b> ${nameOf(run, findAgent(run, id), "full")}</a>`;
}

/** A heading that ends in `#` is that of a column of numbers. */
function table(headings: string[], rows: Html[]): Html {
  const cells = headings.map((text) =>
    text.endsWith("#") ? html`<th class="number">${text.slice(0, -1)}</th>` : html`<th>${text}</th>`,
  );
  return html`<div class="card"><table><thead><tr>${cells}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

/** A table's first rows, with the others folded below it. */
export function longTable(headings: string[], rows: Html[], shown = 12): Html {
  if (rows.length <= shown + 3) return table(headings, rows);
  return html`${table(headings, rows.slice(0, shown))}
    <details class="more"><summary>${rows.length - shown} more</summary>${table(headings, rows.slice(shown))}</details>`;
}

export const percent = (share: number) => `${(100 * share || 0).toFixed(2)}%`;
