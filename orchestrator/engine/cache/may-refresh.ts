import type { ModelGrant } from "../../../protocol/supervision.ts";
import type { Usage } from "../../../protocol/usage.ts";
import type { AgentState } from "../../../state/state.ts";
import { budgetsOf, descendantsOf } from "../../../state/tree.ts";
import { steadyNow } from "../../../system/clock.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { needsCompaction } from "../attempt/choose-move.ts";
import { effortFor } from "../attempt/effort.ts";
import { rateLimitedUntil } from "../attempt/model-requests.ts";
import { NEARLY_SPENT, spentBy } from "../run-limits.ts";

/** A refresh saves money but only ever adds tokens, so it leaves this share of a limit on tokens to the work. */
const TOKENS_FOR_WORK = 0.5;

/** Whether the request that had this grant may be sent again now. */
export function mayRefresh(attempt: Attempt, grant: ModelGrant, estimate: Usage): boolean {
  const { run, agent } = attempt;
  if (run.suspension.reason || run.decided.aborted || agent.pendingOutcome || agent.sideRequest) return false;
  if (rateLimitedUntil(run, grant.model.name) > steadyNow() || !run.load.hasRoom(grant.model)) return false;
  return willBeRead(attempt, grant) && fitsBudgets(attempt, estimate);
}

/** As far as can be told, the agent's next request will begin as its last one did. */
function willBeRead(attempt: Attempt, { model, effort }: ModelGrant): boolean {
  const { agent } = attempt;
  if (agent.compaction || needsCompaction(agent, agent.context, model.contextWindow)) return false;
  const next = agent.fallbackModel ?? agent.chosenModel ?? model.name;
  return next === model.name && effortFor(attempt, model, "reply").effort === effort;
}

/** No refresh is what gets an agent told to wrap up. Siblings come due together, so open requests count too. */
function fitsBudgets({ run, agent }: Attempt, estimate: Usage): boolean {
  const [{ limits }, spent] = [run.settings, spentBy(run)];
  const withOpenOf = (agents: Iterable<AgentState>) =>
    Iterator.from(agents)
      .flatMap(({ sideRequest, modelRequest }) => [sideRequest?.estimate, modelRequest?.estimate])
      .reduce((sum, each) => ({ input: sum.input + (each?.input ?? 0), cost: sum.cost + (each?.cost ?? 0) }), {
        input: estimate.input,
        cost: estimate.cost ?? 0,
      });
  const leavesEnough = (used: number, limit?: number | null) => !limit || used <= (1 - TOKENS_FOR_WORK) * limit;
  const open = withOpenOf(run.writer.state.agents.values());
  return (
    (limits.cost === null || spent.cost + open.cost < NEARLY_SPENT * limits.cost) &&
    leavesEnough(spent.tokens + open.input, limits.tokens) &&
    budgetsOf(agent).every(({ owner }) =>
      leavesEnough(owner.spentTokens + withOpenOf([owner, ...descendantsOf(owner)]).input, owner.maxTokens),
    )
  );
}
