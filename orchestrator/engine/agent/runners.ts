import { setTimeout as sleep } from "node:timers/promises";
import type { Event } from "../../../protocol/events.ts";
import { descendantsOf, worktreeOf } from "../../../state/activity.ts";
import type { AgentState } from "../../../state/state.ts";
import { messageOf } from "../../../system/errors.ts";
import { runAttempt } from "../attempt/run-attempt.ts";
import type { Run } from "../run.ts";
import type { Place } from "../slots.ts";
import { endAgent } from "./end.ts";
import { recover } from "./recover.ts";

/** How long an answer waits for its worker to come free, which spares the next agent the start of a new one. */
const HAND_BACK_MS = 50;

interface Life {
  place: Place;
  /** Ends its current attempt. */
  interrupt?: AbortController;
  done?: Promise<void>;
}

/** Keeps every agent that has not ended alive. It acts only on events, so a resume needs nothing of its own. */
export class Lives {
  readonly #run: Run;
  readonly #lives = new Map<AgentState, Life>();

  constructor(run: Run) {
    this.#run = run;
    run.ledger.on("event", (event) => this.#react(event));
    run.suspension.signal.addEventListener("abort", () => this.#interrupt(this.#lives.keys()));
    for (const agent of run.ledger.state.agents.values()) if (!agent.ended) this.#begin(agent);
  }

  /** Resolves when every agent has ended or been suspended. */
  async over(): Promise<void> {
    while (this.#lives.size > 0) await Promise.all(this.#lives.values().map(({ done }) => done));
  }

  #react(event: Event): void {
    if (event.type === "run.aborting") this.#interrupt(this.#lives.keys());
    const agent = "agent" in event && event.agent && this.#run.ledger.state.agents.get(event.agent);
    if (!agent) return;
    if (event.type === "agent.created" || event.type === "agent.continued") this.#begin(agent);
    if (event.type === "agent.ending") this.#interrupt([agent, ...descendantsOf(agent)]);
    if (event.type === "recovery" && event.action === "restart") this.#lives.get(agent)?.interrupt?.abort();
  }

  #interrupt(agents: Iterable<AgentState>): void {
    for (const agent of agents) {
      const life = this.#lives.get(agent);
      life?.interrupt?.abort();
      if (life?.place.isQueued) life.place.leave();
    }
  }

  #begin(agent: AgentState): void {
    const life: Life = { place: this.#run.places.placeOf(agent) };
    this.#lives.set(agent, life);
    life.done = this.#live(agent, life)
      .catch((error) => this.#run.suspension.begin({ cause: "crash", message: messageOf(error) }, "none"))
      .finally(() => this.#lives.get(agent) === life && this.#lives.delete(agent));
  }

  async #live(agent: AgentState, life: Life): Promise<void> {
    const run = this.#run;
    const mayGoOn = () => !agent.fate && !run.suspension.reason;
    while (mayGoOn()) {
      await life.place.take();
      if (!life.place.isHeld || !mayGoOn()) continue;
      life.interrupt = new AbortController();
      const { failure, gone } = await runAttempt(run, agent, life.place, life.interrupt.signal);
      if (failure && !agent.fate) recover(run, agent, failure);
      const isAnswerReady = agent.fate?.status === "succeeded" && !worktreeOf(agent);
      await (isAnswerReady ? Promise.race([gone, sleep(HAND_BACK_MS, undefined, { ref: false })]) : gone);
    }
    life.place.leave();
    // While a suspension lets running calls finish, this agent can still be aborted, and must then be ended.
    await run.ledger.until(() => agent.fate, run.suspension.signal);
    if (!agent.fate) return;
    await Promise.all(Array.from(descendantsOf(agent), (below) => this.#lives.get(below)?.done));
    await endAgent(run.ledger, run.workspace, agent);
  }
}
