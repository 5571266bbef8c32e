import type { Draft, Event } from "../../../protocol/events.ts";
import { NO_USAGE } from "../../../protocol/usage.ts";
import { conversationOf } from "../../../state/conversation.ts";
import { mustPause, pendingInputsOf } from "../../../state/display-state.ts";
import { budgetsOf } from "../../../state/tree.ts";
import { isFamily } from "../../settings/models/model-names.ts";
import type { ExternalSupervision } from "../runtimes/external/supervision.ts";
import { newSpanId } from "../trace-ids.ts";
import type { Attempt } from "./attempt.ts";
import type { CallChanges } from "./call-changes.ts";
import { estimateFromPart, tokensIn } from "./estimate.ts";
import { dropModel, isFreeId, openRequest } from "./model-requests.ts";

/** The supervisor's side of an attempt in an external runtime. */
export function superviseExternal(attempt: Attempt, changes: CallChanges): ExternalSupervision {
  const { run, agent, definition, signal } = attempt;
  const { writer, settings } = run;
  const record = (draft: Draft) => {
    signal.throwIfAborted();
    writer.record(draft);
  };

  return {
    timeouts: definition.timeouts,
    get session() {
      return agent.session;
    },
    events: () => writer.eventsOf(agent.id),
    get costSoFar() {
      const events = agent.session === undefined ? [] : writer.eventsOf(agent.id);
      const ofSession = events.slice(events.findLastIndex(({ type }) => type === "agent.session"));
      return ofSession.reduce((sum, event) => sum + ((event.type === "model.ended" && event.usage?.cost) || 0), 0);
    },
    get hasAnswered() {
      return agent.answer !== undefined;
    },
    get mustPause() {
      return mustPause(agent);
    },
    onPause(listener) {
      let wasPaused = mustPause(agent);
      const look = ({ type }: Event) => {
        const isNews = mustPause(agent) && !wasPaused;
        wasPaused = mustPause(agent);
        // Not at once: what the listener records must reach the others after this event.
        if (isNews) queueMicrotask(() => signal.aborted || listener(type === "paused" ? "paused" : "held"));
      };
      writer.on("event", look);
      signal.addEventListener("abort", () => writer.off("event", look));
    },
    get tokensLeft() {
      return Math.min(...budgetsOf(agent).map(({ left }) => left));
    },
    get wantedModel() {
      const flag = agent.parent ? undefined : writer.state.started.flags.model;
      const ordered = agent.fallbackModel ?? agent.chosenModel ?? flag;
      const name = ordered ?? definition.model;
      if (name === undefined) return undefined;
      return { name, isFallback: name === agent.fallbackModel, mayInherit: !ordered && isFamily(name) };
    },
    needsPrice: (model) => settings.limits.cost !== null && settings.models.cost(model, NO_USAGE) === null,
    takeCheckpoint: () => changes.takeCheckpoint(),
    isFreeCallId: (id) => isFreeId(id, writer.state.callIds),
    keepSession(session) {
      if (session !== agent.session) record({ type: "agent.session", agent: agent.id, session });
    },
    noteRequest(model, purpose) {
      signal.throwIfAborted();
      return openRequest(attempt, model, purpose, agent.context.tokens || tokensIn(agent.task.length));
    },
    dropRequest({ span, tokens, cost, uncounted }) {
      signal.throwIfAborted();
      const model = agent.modelRequest?.model;
      if (!tokens || !model) return dropModel(attempt, { span });
      const priced = { ...tokens, cost: cost ?? settings.models.cost(model, tokens) };
      const usage = { ...priced, ...(uncounted !== undefined && { incomplete: true }) };
      const estimate = estimateFromPart(run, agent, tokens, { uncounted, cost });
      run.streams.drop(span);
      record({ type: "model.ended", agent: agent.id, span, model, status: "interrupted", usage, estimate });
    },
    tell: (message) => record({ type: "warning", agent: agent.id, message }),
    noteSideRequest({ model, purpose, tokens, cost = settings.models.cost(model, tokens) }) {
      const request = { agent: agent.id, span: newSpanId(), model };
      record({ type: "model.started", ...request, parentSpan: attempt.span, purpose });
      record({ type: "model.ended", ...request, status: "ok", usage: { ...tokens, cost } });
    },
    noteRecovery: (recovery) => record({ type: "recovery", agent: agent.id, ...recovery, runtime: definition.runtime }),
    declineCompaction(reason) {
      if (!agent.compaction) return;
      const keep = conversationOf(writer.eventsOf(agent.id)).length;
      record({ type: "warning", agent: agent.id, message: `Agent ${agent.id} was not compacted: ${reason}` });
      record({ type: "agent.compacted", agent: agent.id, summary: "", keep });
    },
    withdrawInputs(span) {
      for (const { request, kind, toolCallId } of pendingInputsOf(writer.state, agent)) {
        if (toolCallId === agent.tools.get(span)?.toolCallId)
          record({ type: "request.closed", agent: agent.id, request, kind });
      }
    },
    giveUp: ({ cause, message }) => record({ type: "agent.ending", agent: agent.id, status: "failed", cause, message }),
  };
}
