import { relative, resolve } from "node:path";
import type { Event, EventOf } from "../../protocol/events.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { agentOf, worktreeOf } from "../../state/tree.ts";
import { expandHome } from "../../system/paths.ts";
import { type Html, html } from "./html.ts";
import { agentLink, longTable } from "./parts.ts";

export function filesSection(files: ChangedFiles): Html {
  const rows = [...files.byPath]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([path, agents]) => {
      const lines = [...agents].map(([agent, { deeds, seq }]) => {
        const words = [...deeds].map(([deed, count]) => (count > 1 ? `${deed} ×${count}` : deed)).join(", ");
        return html`<div>${agentLink(agent, seq ? `event-${seq}` : undefined)} <span class="dim">${words}</span></div>`;
      });
      return html`<tr><td><code>${path}</code></td><td>${lines}</td></tr>`;
    });
  return html`<section id="files"><h2>Files changed</h2>
    ${rows.length > 0 ? longTable(["File", "By"], rows, 25) : html`<p>None that the journal knows of.</p>`}
    <p class="note">From write and edit calls and from worktrees. What a command changed outside a worktree is not listed.</p>
  </section>`;
}

export class ChangedFiles {
  /** By path, by agent: what it did, how often, and the `seq` of the first call that did it. */
  readonly byPath = new Map<string, Map<AgentState, { deeds: Map<string, number>; seq?: number }>>();
  readonly #openCalls = new Map<string, EventOf<"tool.started">>();

  note(run: RunState, event: Event): void {
    const agent = agentOf(run, event);
    if (!agent) return;
    const worktree = worktreeOf(agent);
    const cwd = worktree?.cwd ?? run.started.cwd;
    const note = (base: string, path: string, deed: string, seq?: number) => {
      const absolute = resolve(base, path);
      const isInside = absolute.startsWith(`${worktree?.path ?? run.started.project}/`);
      const name = isInside ? relative(cwd, absolute) : absolute;
      const agents = this.byPath.get(name) ?? new Map();
      const change = agents.get(agent) ?? { deeds: new Map(), seq };
      change.deeds.set(deed, (change.deeds.get(deed) ?? 0) + 1);
      this.byPath.set(name, agents.set(agent, change));
    };

    if (event.type === "tool.started" && (event.tool === "write" || event.tool === "edit")) {
      this.#openCalls.set(event.span, event);
    } else if (event.type === "tool.ended") {
      const call = this.#openCalls.get(event.span);
      this.#openCalls.delete(event.span);
      const deed = event.tool === "write" ? "written" : "edited";
      if (event.status === "error" || typeof call?.args.path !== "string") return;
      note(cwd, expandHome(call.args.path), event.status === "ok" ? deed : `perhaps ${deed} (interrupted)`, call.seq);
    } else if (worktree && (event.type === "worktree.closed" || event.type === "worktree.merged")) {
      const deed =
        event.type === "worktree.merged" ? "merged" : event.hasMore ? "committed" : `committed on ${worktree.branch}`;
      for (const file of event.files) note(worktree.path, file, deed);
    } else if (worktree && event.type === "changes.merged") {
      const project = resolve(cwd, relative(run.started.cwd, run.started.project));
      for (const { path } of event.files) note(project, path, "merged");
    }
  }
}
