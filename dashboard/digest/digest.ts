import type { Event } from "../../protocol/events.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { RunState } from "../../state/state.ts";
import { extendTimeline, type Timeline } from "../../state/timeline.ts";
import type { AgentRow, RunSheet } from "../components/sheet.ts";
import { type AgentFilter, rowOf } from "./agent-row.ts";
import type { History } from "./history.ts";
import { Requests } from "./requests.ts";
import { type Extent, LIMITS, sheetOf } from "./run-sheet.ts";
import { StepIndex } from "./step-index.ts";
import { type NotedTrouble, troubleOf } from "./troubles.ts";

const CHANGES_FILES = /^(?:files|changes|worktree)\.|^run\.(?:ended|imported)$/;

/** The history that the page and the report list, which the fold does not keep. It holds no reply and no result. */
export class Digest implements History {
  readonly timeline: Timeline = new Map();
  readonly indexes = new Map<string, StepIndex>();
  /** Those of the agents that have not ended. */
  readonly atWork = new Map<string, StepIndex>();
  readonly requests = new Requests();
  readonly troubles: NotedTrouble[] = [];
  readonly recoveries: NotedTrouble[] = [];
  readonly warnings = new Set<string>();
  /** By `seq`: the steps that are the whole run's, and so among no agent's events. */
  readonly runSteps = new Map<number, Event>();
  changesSeq = 0;

  /** `run` is the state just after the event. */
  add(event: Event, run: RunState): void {
    extendTimeline(this.timeline, run, event);
    this.requests.add(event, run);
    if (event.type === "warning") this.warnings.add(event.message);
    if (CHANGES_FILES.test(event.type)) this.changesSeq = event.seq;
    const trouble = troubleOf(event, this.atWork);
    if (trouble) this.#note(trouble);

    if (event.type === "agent.created") this.indexes.set(event.agent, new StepIndex());
    const agent = ("agent" in event && event.agent) || "";
    const index = this.indexes.get(agent);
    index?.add(event);
    if (index && (event.type === "agent.created" || event.type === "agent.continued")) this.atWork.set(agent, index);
    else if (event.type === "agent.ended") this.atWork.delete(agent);
    else if (
      !index &&
      (event.type === "paused" || event.type === "unpaused" || (trouble && event.type === "run.ended"))
    ) {
      this.runSteps.set(event.seq, event);
      for (const each of this.atWork.values()) each.add(event);
    }
  }

  /** For the page, long lists and texts are cut. */
  sheet(snapshot: RunSnapshot, extent: Extent = "page", filter?: AgentFilter): RunSheet {
    return sheetOf(snapshot, this, extent, filter);
  }

  /** One agent's row, which a sheet may have left out. */
  row(snapshot: RunSnapshot, id: string): AgentRow | undefined {
    const agent = snapshot.run.agents.get(id);
    return agent && rowOf(snapshot, this, agent, LIMITS.page.cells);
  }

  /** In order. A request to the model is a step while it is open, and stays one unless its reply has only calls. */
  stepSeqs(agent: string): readonly number[] {
    return this.indexes.get(agent)?.seqs ?? [];
  }

  troubleSeqs(agent: string): readonly number[] {
    const index = this.indexes.get(agent);
    return index?.seqs.filter((seq) => index.troubles.has(seq)) ?? [];
  }

  #note(trouble: NotedTrouble): void {
    const { agent = "", step, kind, cause, message } = trouble;
    if (step !== undefined) this.indexes.get(agent)?.troubles.add(step);
    const last = this.troubles.at(-1);
    // A run that fails with its lead says the same again.
    const isEcho = !agent && kind === "failure" && last?.agent && last.cause === cause && last.message === message;
    if (isEcho) Object.assign(last, { headline: `${last.headline}, and the run with it`, isOfRun: true });
    else (kind === "recovery" ? this.recoveries : this.troubles).push(trouble);
  }
}
