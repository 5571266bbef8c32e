import { setTimeout as sleep } from "node:timers/promises";
import type { Event } from "../../../protocol/events.ts";
import { mustPause } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import { agentOf, descendantsOf, worktreeOf } from "../../../state/tree.ts";
import { messageOf } from "../../../system/errors.ts";
import { runAttempt } from "../attempt/run-attempt.ts";
import type { Run } from "../run.ts";
import type { Slot } from "../slots.ts";
import { endAgent } from "./end.ts";
import { recover } from "./recover.ts";

/** How long an answer waits for its worker to come free, which spares the next agent the start of a new one. */
const HAND_BACK_MS = 50;

interface Runner {
  slot: Slot;
  /** Ends its current attempt. */
  stop?: AbortController;
  done?: Promise<void>;
}

/** Keeps every agent that has not ended alive. It acts only on events, so a resume needs nothing of its own. */
export class AgentRunners {
  readonly #run: Run;
  readonly #runners = new Map<AgentState, Runner>();

  constructor(run: Run) {
    this.#run = run;
    run.writer.on("event", (event) => this.#react(event));
    run.suspension.signal.addEventListener("abort", () => this.#stop(this.#runners.keys()));
    for (const agent of run.writer.state.agents.values()) if (!agent.ended) this.#begin(agent);
  }

  /** Resolves when every agent has ended or been suspended. */
  async over(): Promise<void> {
    while (this.#runners.size > 0) await Promise.all(this.#runners.values().map(({ done }) => done));
  }

  #react(event: Event): void {
    if (event.type === "run.aborting") this.#stop(this.#runners.keys());
    const agent = agentOf(this.#run.writer.state, event);
    if (!agent) return;
    if (event.type === "agent.created" || event.type === "agent.continued") this.#begin(agent);
    if (event.type === "agent.ending") this.#stop([agent, ...descendantsOf(agent)]);
    if (event.type === "recovery" && event.action === "restart") this.#runners.get(agent)?.stop?.abort();
  }

  #stop(agents: Iterable<AgentState>): void {
    for (const agent of agents) {
      const runner = this.#runners.get(agent);
      runner?.stop?.abort();
      if (runner?.slot.isQueued) runner.slot.release();
    }
  }

  #begin(agent: AgentState): void {
    const runner: Runner = { slot: this.#run.slots.slotFor(agent) };
    this.#runners.set(agent, runner);
    runner.done = this.#runUntilEnded(agent, runner)
      .catch((error) => this.#run.suspension.begin({ cause: "crash", message: messageOf(error) }))
      .finally(() => this.#runners.get(agent) === runner && this.#runners.delete(agent));
  }

  async #runUntilEnded(agent: AgentState, runner: Runner): Promise<void> {
    const run = this.#run;
    const mayGoOn = () => !agent.pendingOutcome && !run.suspension.reason;
    while (mayGoOn()) {
      if (mustPause(agent)) {
        runner.slot.release();
        await run.writer.until(() => !mustPause(agent), run.suspension.signal);
        continue;
      }
      await runner.slot.acquire();
      if (!runner.slot.isHeld || !mayGoOn() || mustPause(agent)) continue;
      runner.stop = new AbortController();
      const { failure, gone, isRecording } = await runAttempt(run, agent, runner.slot, runner.stop.signal);
      if (failure && !agent.pendingOutcome) recover(run, agent, failure);
      const isAnswerReady = agent.pendingOutcome?.status === "succeeded" && !worktreeOf(agent) && !isRecording;
      await (isAnswerReady ? Promise.race([gone, sleep(HAND_BACK_MS, undefined, { ref: false })]) : gone);
    }
    runner.slot.release();
    // While a suspension lets running calls finish, this agent can still be aborted, and must then be ended.
    await run.writer.until(() => agent.pendingOutcome, run.suspension.signal);
    if (!agent.pendingOutcome) return;
    await Promise.all(descendantsOf(agent).map((below) => this.#runners.get(below)?.done));
    await endAgent(run.writer, run.workspace, agent);
  }
}
