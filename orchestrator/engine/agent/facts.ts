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

type Start = Pick<EventOf<"run.started">, "facts" | "budget">;

/** The lead of a forked run keeps to its origin's. */
const startInPrompt = ({ plan, promptStart }: RunState, { parent }: AgentState): Start | undefined =>
  (!parent && plan.kind === "task" && plan.leadFacts) || promptStart;

export function factsForPrompt(run: RunState, agent: AgentState, definition: AgentDefinition): string {
  const start = startInPrompt(run, agent);
  const { turns, timeouts, runtime } = definition;
  const limits = [
    `${turns} turns`,
    timeouts.agent !== null && `${ms(timeouts.agent)} in all`,
    timeouts.tool !== null && !runtime && `${ms(timeouts.tool)} a call unless it has a timeout`,
  ];
  return [
    `Platform: ${SYSTEMS[process.platform] ?? process.platform} on ${process.arch}.`,
    start && describeStart(start, agent),
    start && describeUncommitted(start, agent),
    `Your limits: ${limits.filter(Boolean).join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** A message, if the facts are no longer as the agent was last told. A fork's note is among them, and so outlives a compaction. */
export function changedFacts(run: RunState, agent: AgentState, forkNote?: string): string | undefined {
  const { promptStart, started } = run;
  const inPrompt = startInPrompt(run, agent);
  if (!promptStart || !inPrompt || !started.facts) return agent.changedFacts ? undefined : forkNote;
  const asMessage = (...facts: string[]) => ["Some facts have changed.", ...facts].filter(Boolean).join(" ");
  const first = asMessage(describeStart(inPrompt, agent));
  const facts = asMessage(
    describeStart({ ...started, facts: { ...started.facts, date: localDay(Date.now()) } }, agent),
    inPrompt.facts?.uncommitted === promptStart.facts?.uncommitted ? "" : describeUncommitted(promptStart, agent),
  );
  const now = forkNote ? [forkNote, ...(facts === first ? [] : [facts])].join("\n\n") : facts;
  return now === (agent.changedFacts ?? first) ? undefined : now;
}

function describeUncommitted({ facts }: Start, agent: AgentState): string {
  if (facts?.uncommitted === undefined || worktreeOf(agent)) return "";
  return `Uncommitted changes when the run began: ${facts.uncommitted || "none"}.`;
}

function describeStart({ facts, budget }: Start, agent: AgentState): string {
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
