import type { Moment } from "../../../protocol/command-hooks.ts";
import { NEARLY_FULL } from "../../../protocol/compaction.ts";
import type { Failure } from "../../../protocol/failure.ts";
import type { ContextSize } from "../../../protocol/supervision.ts";
import { isFinished, mustPause } from "../../../state/display-state.ts";
import { lettersDue } from "../../../state/inbox.ts";
import type { AgentState, Letter } from "../../../state/state.ts";
import { budgetsOf, hasLiveDescendant } from "../../../state/tree.ts";
import { checkOf } from "../agent/checks.ts";
import { dueBeforeRequest, dueBeforeStop } from "../agent/hooks.ts";
import { overspending } from "../run-limits.ts";
import type { Attempt } from "./attempt.ts";
import { findProblem, isCheckDue, type OutputProblem } from "./output-problems.ts";

/** Where much of the window cannot be freed: the share of the rest, taken as a tenth of the window at least. */
const REST_NEARLY_FULL = 0.7;

/** What is due between two steps of an agent. */
export type Move =
  | { kind: "waitForChildren" | "checkAnswer" | "succeed" | "waitForStop" | "waitForUnpause" | "acquireSlot" }
  | { kind: "failBudget"; owner: AgentState }
  | { kind: "recover" | "suspend"; failure: Failure }
  | { kind: "verify"; command: string }
  | { kind: "hooks"; moment: Moment }
  | { kind: "request"; letters: Letter[]; problem?: OutputProblem };

/** It only reads. `next-step.ts` carries the move out. */
export function chooseMove(attempt: Attempt): Move {
  const { run, agent, definition, slot } = attempt;
  const letters = lettersToHear(attempt);
  if (letters.length === 0 && isFinished(agent) && hasLiveDescendant(agent)) return { kind: "waitForChildren" };
  if (letters.length === 0 && isCheckDue(agent)) return { kind: "checkAnswer" };

  const problem = findProblem(attempt, letters);
  if (problem && !problem.nudge) return { kind: "recover", failure: problem };
  // An answer that has been given stands, and its agent was continued only to be compacted.
  const isDone = agent.answer && letters.length === 0 && !problem && !(agent.answer.isGiven && agent.compaction);
  const check = checkOf(run, agent, definition);
  const moment = isDone ? dueBeforeStop(run.settings, agent) : dueBeforeRequest(run.settings, agent, letters);
  if (isDone && !moment && (!check || agent.answer?.verified)) return { kind: "succeed" };

  if (run.suspension.reason) return { kind: "waitForStop" };
  if (!isDone && mustPause(agent)) return { kind: "waitForUnpause" };
  if (!slot.isHeld) return { kind: "acquireSlot" };
  // Before the check, since a hook may change files.
  if (moment) return { kind: "hooks", moment };
  if (isDone && check) return { kind: "verify", command: check };
  const owner = overBudget(agent);
  if (owner) return { kind: "failBudget", owner };
  const overspent = overspending(run);
  return overspent ? { kind: "suspend", failure: overspent } : { kind: "request", letters, problem };
}

/** A job's end costs no agent its answer. With no turn or token left to hear of it, it is only in the receipt. */
function lettersToHear({ run, agent, definition }: Attempt): Letter[] {
  const letters = lettersDue(agent);
  const isOnlyJobs = letters.every((letter) => "text" in letter && (letter.topic === "job" || letter.isMinor));
  if (!isOnlyJobs || !isFinished(agent) || hasLiveDescendant(agent)) return letters;
  return agent.work.turns >= definition.turns || overBudget(agent) || overspending(run) ? [] : letters;
}

export function needsCompaction(agent: AgentState, { tokens, floor = 0 }: ContextSize, window: number): boolean {
  const threshold = Math.max(NEARLY_FULL * window, floor + REST_NEARLY_FULL * Math.max(window - floor, window / 10));
  return !agent.compaction && agent.compactable && tokens > threshold;
}

/** The agent, or the one above it, whose `maxTokens` are spent. */
const overBudget = (agent: AgentState) => budgetsOf(agent).find(({ left }) => left <= 0)?.owner;
