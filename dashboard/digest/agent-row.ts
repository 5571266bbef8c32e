import { type AgentSummary, needsAttention, summarizeAgent } from "../../state/agent-summary.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState } from "../../state/state.ts";
import type { Lane } from "../../state/timeline.ts";
import { hasWords } from "../../system/text/has-words.ts";
import type { AgentRow } from "../components/sheet.ts";
import { describeDoing } from "../doing.ts";
import { describeTodos, formatDuration, oneLine } from "../text.ts";
import type { History } from "./history.ts";
import { laneSheetOf } from "./lane.ts";
import { agentNameOf } from "./names.ts";

const TASK_CHARACTERS = 160;
const SEARCHED_CHARACTERS = 4000;
const NO_LANE: Lane = { segments: [], marks: [], spent: { model: 0, tool: 0, waiting: 0, backoff: 0 } };

export interface AgentFilter {
  /** Words that must all be in an agent's id, name, label, state, cause or task, in any case. */
  text?: string;
  /** Only those that have failed, have recovered from something, or need attention now. */
  trouble?: boolean;
}

export function rowOf(snapshot: RunSnapshot, history: History, agent: AgentState, cells: number): AgentRow {
  const summary = summarizeAgent(snapshot, agent);
  const { calls: _, todos, failure, ...row } = summary;
  return {
    ...row,
    ...agentNameOf(snapshot.run, agent),
    task: oneLine(agent.task, TASK_CHARACTERS),
    failure: failure && { cause: failure.cause },
    doing: agent.ended ? oneLine(agent.ended.message ?? "") : doingOf(snapshot, agent, summary),
    progress: describeTodos(todos),
    model: agent.model,
    seq: history.indexes.get(agent.id)?.seq ?? 0,
    lane: laneSheetOf(snapshot, history.timeline.get(agent.id) ?? NO_LANE, cells),
  };
}

function doingOf(snapshot: RunSnapshot, agent: AgentState, summary: AgentSummary): string {
  const { state, quiet, idleMs } = summary;
  const doing = describeDoing(snapshot, agent, summary);
  if (quiet) return `quiet for ${formatDuration(idleMs)}: ${doing}`;
  // These go on from the state's name, which is in another column.
  return doing && (state === "waiting" || state === "paused") ? `${state} ${doing}` : doing;
}

export function matches(snapshot: RunSnapshot, history: History, agent: AgentState, filter: AgentFilter): boolean {
  const summary = summarizeAgent(snapshot, agent);
  if (filter.trouble && !hasTrouble(history, agent, summary)) return false;
  const { name, label, state, failure, task } = summary;
  return hasWords([agent.id, name, label, state, failure?.cause, task.slice(0, SEARCHED_CHARACTERS)], filter.text);
}

function hasTrouble({ indexes }: History, agent: AgentState, summary: AgentSummary): boolean {
  return agent.recoveries > 0 || needsAttention(summary) || indexes.get(agent.id)?.hasFailed === true;
}
