import ms from "ms";
import type { AgentState, RunState } from "../../../state/state.ts";
import { budgetsOf, worktreeOf } from "../../../state/tree.ts";
import { changedFacts } from "../agent/facts.ts";
import { cwdOf } from "../agent/profile.ts";
import type { Attempt } from "./attempt.ts";
import type { Notice } from "./output-problems.ts";

/** The share of a limit at which an agent is told to wrap up. */
const NEARLY_OUT = 0.75;
const WRAP_UP = "Wrap up, and answer with what is done and what is not.";

/** What an agent's conversation lacks of how things stand. */
export function updatesFor({ run, agent, forkNote }: Attempt): Notice[] {
  const facts = changedFacts(run.writer.state, agent, forkNote);
  const todos = agent.todos.map(({ status, text }) => `\n- [${status}] ${text}`).join("");
  return [
    facts && { topic: "facts" as const, text: facts },
    agent.areTodosDue && todos && { topic: "todo" as const, text: `Your to-do list:${todos}` },
  ].filter((notice) => typeof notice === "object");
}

/** An agent near a limit is told so once, in time to wrap up. So is one that has been moved. */
export function warningsFor({ run, agent, definition, clock }: Attempt): Notice[] {
  const { work } = agent;
  const warnings = tokenWarnings(agent);
  if (agent.hasMoved) warnings.push({ topic: "moved", text: describeMove(run.writer.state, agent) });
  const turnsLeft = definition.turns - work.turns;
  if (
    !work.notices.turns &&
    work.turns > 0 &&
    turnsLeft <= Math.min(10, Math.max(2, definition.turns * (1 - NEARLY_OUT)))
  ) {
    warnings.push({ topic: "turns", text: `You are near your limit of turns: ${turnsLeft} left. ${WRAP_UP}` });
  }
  const limitMs = definition.timeouts.agent;
  if (!work.notices.timeout && limitMs !== null && clock.elapsedMs >= limitMs * NEARLY_OUT) {
    warnings.push({
      topic: "timeout",
      text: `You are near your time limit: about ${ms(Math.round(limitMs - clock.elapsedMs))} left. ${WRAP_UP}`,
    });
  }
  return warnings;
}

/** The first is a message and no part of the system prompt, which siblings with other budgets share. */
function tokenWarnings(agent: AgentState): Notice[] {
  const [tightest] = budgetsOf(agent).sort((a, b) => a.left - b.left);
  if (!tightest) return [];
  const told = agent.work.notices.tokens ?? 0;
  const who =
    tightest.owner === agent ? "You and any agents below you" : `Agent ${tightest.owner.id} and all below it, you too,`;
  const left = `${who} have ${tightest.left} tokens left.`;
  if (told === 0) return [{ topic: "tokens", text: `${left} Each request counts its whole prompt.` }];
  return told === 1 && tightest.share >= NEARLY_OUT ? [{ topic: "tokens", text: `${left} ${WRAP_UP}` }] : [];
}

function describeMove(state: RunState, agent: AgentState): string {
  const paths = `Your files are now in ${cwdOf(state, agent)}, and the files with long outputs in ${state.isolation?.output}: use no earlier path.`;
  if (!state.pool)
    return `This run has moved to another checkout. ${paths} Your changes came along, and may be committed. Files that git ignores, your processes and any branch or stash of yours did not.`;
  const lost = worktreeOf(agent)?.closed;
  return [
    `This run has moved, and may be on another machine. ${paths}`,
    "Your files are as your last finished call left them, and your changes may be committed. Calls that were open, your jobs and your other processes were lost.",
    "Files that git ignores are gone, and so are your own commits, branches and stashes.",
    ...((lost?.isRecovered && lost.notes) || []),
  ].join(" ");
}
