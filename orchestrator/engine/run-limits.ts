import ms from "ms";
import type { Failure } from "../../protocol/failure.ts";
import { Countdown } from "../../system/countdown.ts";
import type { Run } from "./run.ts";

/** The share of the run's budget or time at which the lead is told to land the work. */
export const NEARLY_SPENT = 0.9;
const LAND =
  "Then the run is suspended. Land the work now: begin nothing new, collect or abort your children, and answer with what is done and what is not.";

/** What the run's budget has counted, in all the slices of a batch. */
export function spentBy({ writer, share }: Run): { tokens: number; cost: number } {
  const [own, common = own] = [writer.state.spent, share?.common.spent];
  return { tokens: Math.max(own.tokens, common.tokens), cost: Math.max(own.cost, common.cost) };
}

/** Why the run may make no further request, if it is over its budget. */
export function overspending(run: Run): Failure | undefined {
  const [{ limits }, { tokens, cost }] = [run.settings, spentBy(run)];
  if (limits.tokens !== null && tokens >= limits.tokens) {
    return { cause: "budget", message: `The run has used ${tokens} tokens, and the limit is ${limits.tokens}` };
  }
  if (limits.cost !== null && cost >= limits.cost) {
    return { cause: "budget", message: `The run has spent $${cost.toFixed(4)}, and the limit is $${limits.cost}` };
  }
  return undefined;
}

export const timeIsUp = (limitMs: number): Failure => ({
  cause: "timeout",
  message: `The run reached its time limit of ${ms(limitMs)}`,
});

/** Suspends the run when its time is up, and warns its lead of that and of the budget's end. Returns what stops the clocks. */
export function watchLimits(run: Run): () => void {
  const { writer, suspension, decided } = run;
  const { runTimeout, limits } = run.settings;
  const { state } = writer;
  // A watchdog's resume gives no new time.
  const used = state.keepAlive ? state.lastEventAt - state.keepAlive.since : 0;
  const warnedAt = Math.max(used, (runTimeout ?? 0) * NEARLY_SPENT);
  const left = `This run has about ${ms(Math.max(0, Math.round((runTimeout ?? 0) - warnedAt)))} left.`;
  const clocks = [
    new Countdown(runTimeout && runTimeout - used, () => suspension.begin(timeIsUp(runTimeout ?? 0))),
    new Countdown(runTimeout && warnedAt - used, () => warnLead(run, "deadline", left)),
  ];
  if (state.plan.kind === "task" && (limits.cost !== null || limits.tokens !== null)) {
    const isDue = () => state.topLevel[0] && !state.topLevel[0].pendingOutcome && budgetLeft(run);
    void writer.until(isDue, decided).then(() => warnLead(run, "budget", `This run has only ${budgetLeft(run)} left.`));
  }
  return () => {
    for (const clock of clocks) clock.stop();
  };
}

/** In words, once it is little. */
function budgetLeft({ writer, settings: { limits } }: Run): string | undefined {
  const { tokens, cost } = writer.state.spent;
  if (limits.cost !== null && cost >= NEARLY_SPENT * limits.cost)
    return `$${(limits.cost - cost).toFixed(4)} of its budget of $${limits.cost}`;
  if (limits.tokens !== null && tokens >= NEARLY_SPENT * limits.tokens)
    return `${limits.tokens - tokens} of its budget of ${limits.tokens} tokens`;
  return undefined;
}

/** As a letter, which ends its waits: its children may be the ones who spend. */
function warnLead(run: Run, topic: "budget" | "deadline", text: string): void {
  const { plan, topLevel, nearlySpent } = run.writer.state;
  const [lead] = plan.kind === "task" ? topLevel : [];
  const isTooLate = run.decided.aborted || run.suspension.reason || overspending(run);
  if (!lead || lead.pendingOutcome || nearlySpent.has(topic) || isTooLate) return;
  run.writer.record({ type: "message.queued", agent: lead.id, from: "brood", topic, text: `${text} ${LAND}` });
}
