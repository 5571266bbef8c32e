import type { Draft, EventOf } from "../../protocol/events.ts";
import type { Failure } from "../../protocol/failure.ts";
import type { Timeouts } from "../../protocol/settings.ts";
import { NO_USAGE } from "../../protocol/usage.ts";
import { isFamily } from "../settings/model-names.ts";
import { requestsOf } from "../state/activity.ts";
import { conversationOf } from "../state/conversation.ts";
import type { Attempt } from "./attempt.ts";
import { tokensIn } from "./estimate.ts";
import { isFreeId, openRequest } from "./model-requests.ts";

type Recovery = Pick<EventOf<"recovery">, "cause" | "action" | "message" | "delayMs">;

/** What another runtime needs beyond `Supervision`, because it has models, sessions and recoveries of its own. */
export class Hosting {
  readonly #attempt: Attempt;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  get timeouts(): Timeouts {
    return this.#attempt.definition.timeouts;
  }

  /** The program's own name for this agent's conversation, once it has one. */
  get session(): string | undefined {
    return this.#attempt.agent.session;
  }

  get costSoFar(): number {
    return this.#attempt.agent.usage.cost ?? 0;
  }

  /** The model that it should use, if anyone has named one. It inherits none: its parent's may mean nothing to it. */
  get wantedModel(): { name: string; isFallback: boolean; mayInherit: boolean } | undefined {
    const { run, agent, definition } = this.#attempt;
    const flag = agent.parent ? undefined : run.ledger.state.started.flags.model;
    const ordered = agent.fallbackModel ?? agent.chosenModel ?? flag;
    const name = ordered ?? definition.model;
    if (name === undefined) return undefined;
    return { name, isFallback: name === agent.fallbackModel, mayInherit: !ordered && isFamily(name) };
  }

  /** Whether the run has a cost limit that this model would escape, unless its program says what it costs. */
  needsPrice(model: string): boolean {
    const { limits, models } = this.#attempt.run.settings;
    return limits.cost !== null && models.cost(model, NO_USAGE) === null;
  }

  isFreeCallId(id: string): boolean {
    return isFreeId(id, this.#attempt.run.ledger.state.callIds);
  }

  keepSession(session: string): void {
    if (session !== this.session) this.#record({ type: "agent.session", agent: this.#attempt.agent.id, session });
  }

  /** Records a request that the program makes without asking leave. */
  noteRequest(model: { name: string; contextWindow?: number }, purpose: "reply" | "summary") {
    this.#attempt.signal.throwIfAborted();
    const { context, task } = this.#attempt.agent;
    return openRequest(this.#attempt, model, purpose, context.tokens || tokensIn(task.length));
  }

  noteRecovery(recovery: Recovery): void {
    const { agent, definition } = this.#attempt;
    this.#record({ type: "recovery", agent: agent.id, ...recovery, runtime: definition.runtime });
  }

  /** Settles a compaction that could not be made, by keeping everything. */
  declineCompaction(reason: string): void {
    const { run, agent } = this.#attempt;
    if (!agent.compaction) return;
    const keep = conversationOf(run.ledger.eventsOf(agent.id)).length;
    this.#record({ type: "warning", agent: agent.id, message: `Agent ${agent.id} was not compacted: ${reason}` });
    this.#record({ type: "agent.compacted", agent: agent.id, summary: "", keep });
  }

  /** Closes what a call has asked of the person, when the program no longer waits for the answer. */
  withdrawRequests(span: string): void {
    const { run, agent } = this.#attempt;
    for (const { request, kind, toolCallId } of requestsOf(run.ledger.state, agent)) {
      if (toolCallId === agent.tools.get(span)?.toolCallId)
        this.#record({ type: "request.closed", agent: agent.id, request, kind });
    }
  }

  /** Fails the agent where a restart would otherwise follow. */
  giveUp({ cause, message }: Failure): void {
    this.#record({ type: "agent.ending", agent: this.#attempt.agent.id, status: "failed", cause, message });
  }

  #record(draft: Draft): void {
    this.#attempt.signal.throwIfAborted();
    this.#attempt.run.ledger.record(draft);
  }
}
