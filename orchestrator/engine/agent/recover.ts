import { providerOf } from "../../../protocol/assignment.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Failure } from "../../../protocol/failure.ts";
import { hasTurnsToCompact } from "../../../state/display-state.ts";
import { isBack } from "../../../state/outage.ts";
import type { AgentState } from "../../../state/state.ts";
import { lineageOf } from "../../../state/tree.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { type Decision, decide, type History } from "../policy.ts";
import type { Run } from "../run.ts";
import { UNTIL_CALLS_END } from "../suspension.ts";
import { modelOf } from "./profile.ts";

/** The model request that failed, when one did. */
interface FailedRequest {
  model: string;
  purpose: EventOf<"model.started">["purpose"];
  isAdjusted?: boolean;
}

/** Asks the policy about a failure and records its decision. The agent then acts on the state, not on this call. */
export function recover(run: Run, agent: AgentState, failure: Failure, request?: FailedRequest): Decision["action"] {
  const retry = run.settings.agents.get(agent.name)?.retry;
  const decision: Decision = retry
    ? decide(failure, historyOf(run, agent, failure, request), retry, Math.random())
    : { failure, action: "fail" };
  const { failure: decided, ...what } = decision;
  const { cause, message } = decided;
  if (what.action === "suspend") {
    const failedModels = [...new Set([...agent.failures.models.keys(), ...(request ? [request.model] : [])])];
    run.suspension.begin({ cause, message, failedModels }, UNTIL_CALLS_END);
  } else if (what.action === "fail")
    run.writer.record({ type: "agent.ending", agent: agent.id, status: "failed", cause, message });
  else run.writer.record({ type: "recovery", agent: agent.id, cause, message, ...what, action: what.action });
  return what.action;
}

function historyOf(run: Run, agent: AgentState, { cause }: Failure, request?: FailedRequest): History {
  const { failures, work } = agent;
  const isSummary = request?.purpose === "summary";
  const onThisModel = request && failures.models.get(request.model);
  const notices: Partial<Record<string, number>> = work.notices;
  return {
    requests: (isSummary ? agent.compaction?.failures : onThisModel?.count) ?? 0,
    stalls: onThisModel?.stalls ?? 0,
    wasted: onThisModel?.wasted ?? 0,
    overflows: failures.overflows,
    restarts: failures.restarts,
    nudges: notices[cause] ?? 0,
    isSummary,
    hasTurnsToCompact: hasTurnsToCompact(agent),
    isAdjusted: request?.isAdjusted,
    serverEverAnswered: request !== undefined && run.writer.state.reached.has(providerOf(request.model)),
    nextModel:
      request &&
      definitionOf(run.settings, agent.name).retry.fallbackModels.find((model) => !failures.models.has(model)),
    leadModelFailure: request && leadModelFailure(run, agent, request.model),
  };
}

function leadModelFailure(run: Run, agent: AgentState, failedModel: string): Failure | undefined {
  const [lead] = lineageOf(agent);
  // A fallback that could not even be chosen says nothing of why the agent is stuck.
  const [tried = failedModel] = [...agent.failures.models].findLast(([, { last }]) => last.detail !== "unusable") ?? [];
  const isUnusable = agent.failures.models.get(failedModel)?.last.detail === "unusable";
  const model = lead !== agent ? modelOf(run, lead).name : isUnusable ? tried : failedModel;
  const failures = agent.failures.models.get(model);
  return failures && !isBack(run.writer.state, model, failures.since) ? failures.last : undefined;
}
