import type { Draft } from "../../../protocol/events.ts";
import { NO_USAGE } from "../../../protocol/usage.ts";
import { conversationOf } from "../../../state/conversation.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import { isFamily } from "../../settings/models/model-names.ts";
import type { ExternalSupervision } from "../runtimes/external/supervision.ts";
import { newSpanId } from "../trace-ids.ts";
import type { Attempt } from "./attempt.ts";
import type { CallChanges } from "./call-changes.ts";
import { tokensIn } from "./estimate.ts";
import { isFreeId, openRequest } from "./model-requests.ts";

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
      return agent.usage.cost ?? 0;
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
