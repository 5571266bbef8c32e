import ms from "ms";
import type { EventOf } from "../../../protocol/events.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import { localDay } from "../../../system/clock.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { AgentDefinition } from "../../settings/settings.ts";

// What a model would otherwise guess. The system prompt has it as the run's first start found it, so that the cache
// holds for the whole run. What changes later comes as a message.

const SYSTEMS: Partial<Record<string, string>> = { darwin: "macOS", linux: "Linux" };

export function factsForPrompt({ promptStart }: RunState, agent: AgentState, definition: AgentDefinition): string {
  const { uncommitted } = promptStart?.facts ?? {};
  const { turns, timeouts, runtime } = definition;
  const limits = [
    `${turns} turns`,
    timeouts.agent !== null && `${ms(timeouts.agent)} in all`,
    timeouts.tool !== null && !runtime && `${ms(timeouts.tool)} a call unless it has a timeout`,
  ];
  return [
    `Platform: ${SYSTEMS[process.platform] ?? process.platform} on ${process.arch}.`,
    promptStart && describeStart(promptStart, agent),
    uncommitted !== undefined &&
      !worktreeOf(agent) &&
      `Uncommitted changes when the run began: ${uncommitted || "none"}.`,
    `Your limits: ${limits.filter(Boolean).join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** A message, if the facts are no longer as the agent was last told. */
export function changedFacts({ promptStart, started }: RunState, agent: AgentState): string | undefined {
  if (!promptStart || !started.facts) return undefined;
  const asMessage = (facts: string) => `Some facts have changed. ${facts}`;
  const now = asMessage(describeStart({ ...started, facts: { ...started.facts, date: localDay(Date.now()) } }, agent));
  return now === (agent.changedFacts ?? asMessage(describeStart(promptStart, agent))) ? undefined : now;
}

function describeStart({ facts, budget }: EventOf<"run.started">, agent: AgentState): string {
  const amounts = [budget.cost !== null && `$${budget.cost}`, budget.tokens !== null && `${budget.tokens} tokens`];
  const branch = facts?.branch ? `Git branch: ${shownName(facts.branch)}.` : "Git's HEAD is detached.";
  return [
    `Date: ${facts?.date}.`,
    !worktreeOf(agent) && (facts?.branch === undefined ? "This is no git repository." : branch),
    facts?.hasPerson
      ? "A person can answer questions."
      : "No person is present: nobody answers a question or gives an approval.",
    amounts.some(Boolean) && `The run's budget: ${amounts.filter(Boolean).join(" and ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
