import type { AgentState } from "../../../state/state.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { checkBounds } from "../agent/bounds.ts";
import type { Run } from "../run.ts";
import { HeldFailures } from "./held-failures.ts";
import { LEFT_BEHIND, type Outcome } from "./outcome.ts";
import { hasFailedBefore, retryAgent } from "./retry.ts";

/** How often one start calls the workflow's function. Each time its own code runs again. */
const MAX_REPLAYS = 3;

/**
 * Decides which of its steps a resumed workflow tries again. At first only those that it cannot have dealt with: the one
 * that it failed by, those that were cut short, and those that failed after its last step began. If it then fails again,
 * it is replayed, to try the older failures that nothing was built on.
 */
export class StepRetries {
  /** How many steps have been tried again. */
  count = 0;
  readonly #run: Run;
  readonly #earlierSteps: AgentState[];
  readonly #due: Set<AgentState>;
  /** The older failures that the workflow has been given, and those of them that it has been seen to need. */
  readonly #given = new Set<AgentState>();
  readonly #needed = new Set<AgentState>();
  #held?: HeldFailures;
  #replays = 0;

  constructor(run: Run) {
    const { state } = run.writer;
    const { failedStep, seq: failedAt = 0 } = state.lastFailure ?? {};
    const newest = state.topLevel.at(-1)?.createdSeq ?? 0;
    const isDue = (step: AgentState) => {
      const { id, ended } = step;
      if (!ended || ended.status === "succeeded") return false;
      if (ended.message === LEFT_BEHIND || (id === failedStep && ended.seq < failedAt)) return true;
      return hasFailedBefore(state, step) && ended.seq > newest;
    };
    this.#run = run;
    this.#earlierSteps = [...state.topLevel];
    this.#due = new Set(state.topLevel.filter(isDue));
  }

  /** The keys of the older failures that have not been tried again. */
  get kept(): string[] {
    return Array.from(this.#given, ({ key = "" }) => key);
  }

  beginReplay(untilIdle: (limitMs: number) => Promise<void>): void {
    if (this.#replays++ > 0) this.#held = new HeldFailures(this.#earlierSteps, untilIdle);
  }

  /** Returns whether another replay may get further than this one, which has failed. */
  endReplay({ failedStep }: Outcome): boolean {
    for (const step of this.#held?.needed ?? []) this.#needed.add(step);
    if (this.#replays === MAX_REPLAYS) return false;
    if (failedStep === undefined) return this.#given.values().some((step) => !this.#needed.has(step));
    const step = this.#given.values().find(({ id }) => id === failedStep);
    if (step) this.#due.add(step);
    return step !== undefined;
  }

  noteTraffic(): void {
    this.#held?.noteTraffic();
  }

  /** Resolves once it is settled whether this step is tried again, and it has been continued if so. */
  async retryIfDue(step: AgentState): Promise<void> {
    const { writer, settings, decided } = this.#run;
    const mayHold = hasFailedBefore(writer.state, step) && !this.#due.has(step) && !this.#needed.has(step);
    if ((await this.#held?.ask(step, mayHold)) && hasFailedBefore(writer.state, step)) this.#due.add(step);
    if (!this.#due.has(step)) {
      if (hasFailedBefore(writer.state, step)) this.#given.add(step);
      return;
    }
    decided.throwIfAborted();
    checkBounds(settings, definitionOf(settings, step.name), step);
    this.#due.delete(step);
    this.#given.delete(step);
    this.count++;
    retryAgent(writer, step);
  }
}
