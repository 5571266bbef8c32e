import { relative, resolve } from "node:path";
import type { Event } from "../../protocol/events.ts";
import { worktreeOf } from "../../state/activity.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { expandHome } from "../../system/paths.ts";
import { type Html, html } from "./html.ts";
import { agentLink, longTable } from "./parts.ts";

/** By path, by agent: what it did, how often, and the `seq` of the first call that did it. */
export type ChangedFiles = Map<string, Map<AgentState, { deeds: Map<string, number>; seq?: number }>>;

export function filesSection(files: ChangedFiles): Html {
  const rows = [...files]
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

/** `run` is the state just before the event. */
export function noteChanges(files: ChangedFiles, run: RunState, event: Event): void {
  const agent = "agent" in event && event.agent ? run.agents.get(event.agent) : undefined;
  if (!agent) return;
  const worktree = worktreeOf(agent);
  const cwd = worktree?.cwd ?? run.started.cwd;
  const note = (base: string, path: string, deed: string, seq?: number) => {
    const absolute = resolve(base, path);
    const isInside = absolute.startsWith(`${worktree?.path ?? run.started.project}/`);
    const name = isInside ? relative(cwd, absolute) : absolute;
    const agents = files.get(name) ?? new Map();
    const change = agents.get(agent) ?? { deeds: new Map(), seq };
    change.deeds.set(deed, (change.deeds.get(deed) ?? 0) + 1);
    files.set(name, agents.set(agent, change));
  };

  if (event.type === "tool.ended" && (event.tool === "write" || event.tool === "edit") && event.status !== "error") {
    const call = agent.tools.get(event.span);
    const deed = event.tool === "write" ? "written" : "edited";
    if (typeof call?.args.path !== "string") return;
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
