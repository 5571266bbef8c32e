import { relative, resolve } from "node:path";
import type { Event, EventOf } from "../../protocol/events.ts";
import { authorsOf } from "../../state/changes.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { agentOf, worktreeOf } from "../../state/tree.ts";
import { expandHome } from "../../system/paths.ts";

const isFileTool = (tool?: string) => tool === "write" || tool === "edit";

/** Who touched which file, as the journal has it. A path is from the project, or else absolute. */
export class ChangedFiles {
  /** By path, by agent: what it did, how often, and the `seq` of the first call that did it. */
  readonly byPath = new Map<string, Map<AgentState, { deeds: Map<string, number>; seq?: number }>>();
  readonly #openCalls = new Map<string, EventOf<"tool.started">>();

  note(run: RunState, event: Event): void {
    if (event.type === "tool.started") this.#openCalls.set(event.toolCallId, event);
    else if (event.type === "tool.ended") this.#noteCall(run, event);
    else if (event.type === "files.changed") this.#noteChange(run, event);
    else if (event.type === "changes.undone" || event.type === "changes.redone") this.#noteUndo(run, event);
    else this.#noteWorktree(run, event);
  }

  /** From the call itself, which is all that a run stored without checkpoints has. */
  #noteCall(run: RunState, { toolCallId, agent, tool, status }: EventOf<"tool.ended">): void {
    const call = this.#openCalls.get(toolCallId);
    this.#openCalls.delete(toolCallId);
    if (!isFileTool(tool) || status === "error" || typeof call?.args.path !== "string") return;
    const deed = tool === "write" ? "written" : "edited";
    const path = expandHome(call.args.path);
    this.#add(run, agent, { from: "cwd", path }, status === "ok" ? deed : `perhaps ${deed} (interrupted)`, call.seq);
  }

  #noteChange(run: RunState, event: EventOf<"files.changed">): void {
    const call = this.#openCalls.get(event.toolCallId ?? "");
    if (isFileTool(call?.tool) && event.files.length === 1) return;
    for (const agent of authorsOf(event)) {
      for (const { path, change } of event.files)
        this.#add(run, agent, { from: "project", path }, event.agent ? change : `perhaps ${change}`, call?.seq);
    }
  }

  #noteUndo(run: RunState, event: EventOf<"changes.undone" | "changes.redone">): void {
    const [meant, paths] = [new Set(event.of), new Set(event.files.map(({ path }) => path))];
    const deed = event.type === "changes.undone" ? "undone" : "redone";
    for (const change of run.changes.filter(({ seq }) => meant.has(seq))) {
      for (const { path } of change.files.filter(({ path }) => paths.has(path)))
        for (const agent of authorsOf(change)) this.#add(run, agent, { from: "project", path }, deed);
    }
  }

  #noteWorktree(run: RunState, event: Event): void {
    const agent = agentOf(run, event);
    const worktree = agent && worktreeOf(agent);
    if (!agent || !worktree) return;
    if (event.type === "worktree.closed" || event.type === "worktree.merged") {
      const deed =
        event.type === "worktree.merged"
          ? "merged"
          : event.hasMore || worktree.isPooled
            ? "committed"
            : `committed on ${worktree.branch}`;
      for (const file of event.files)
        this.#add(run, agent.id, { from: "cwd", path: resolve(worktree.path, file) }, deed);
    } else if (event.type === "changes.merged") {
      for (const { path } of event.files) this.#add(run, agent.id, { from: "project", path }, "merged");
    }
  }

  #add(run: RunState, id: string, file: { from: "cwd" | "project"; path: string }, deed: string, seq?: number): void {
    const agent = run.agents.get(id);
    if (!agent) return; // A merge of the shared worktree, whose agents' own changes are listed.
    const { started } = run;
    const { cwd = started.cwd, path: top = started.project } = worktreeOf(agent) ?? {};
    const absolute = resolve(cwd, relative(started.cwd, started[file.from]), file.path);
    const project = resolve(cwd, relative(started.cwd, started.project));
    const name = absolute.startsWith(`${top}/`) ? relative(project, absolute) : absolute;
    const agents = this.byPath.get(name) ?? new Map();
    const change = agents.get(agent) ?? { deeds: new Map(), seq };
    change.deeds.set(deed, (change.deeds.get(deed) ?? 0) + 1);
    this.byPath.set(name, agents.set(agent, change));
  }
}
