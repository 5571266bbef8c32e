import type { EventOf } from "../protocol/events.ts";
import type { Cause } from "../protocol/failure.ts";
import { clipLine } from "../system/text/clip.ts";
import { activityOf } from "./agent-summary.ts";
import type { DisplayState } from "./display-state.ts";
import { type RunSummary, summarizeRun } from "./run-summary.ts";
import { isCrashEnd, type RunSnapshot } from "./snapshot.ts";
import type { AgentState } from "./state.ts";
import { stuckOf } from "./stuck.ts";
import { agentsOf } from "./tree.ts";

const MAX_LISTED = 20;
const MAX_TEXT_CHARACTERS = 500;
/** A run that has lain stopped for longer has been given up, and would only push the live ones out of sight. */
const ABANDONED_MS = 7 * 24 * 3_600_000;

/** Why a run needs a person, the most pressing first. */
const NEEDS = ["asks", "stuck", "died", "suspended"] as const;
type Need = (typeof NEEDS)[number];

/** One run in an overview of all, as small plain JSON. It changes only when the run does. */
export type RunRow = ReadableRow | UnreadableRow;

export interface ReadableRow
  extends Pick<
    RunSummary,
    | "run"
    | "name"
    | "title"
    | "project"
    | "status"
    | "startedAt"
    | "lastEventAt"
    | "usage"
    | "keptAlive"
    | "resumesAt"
    | "pool"
  > {
  cause?: Cause;
  message?: string;
  need?: Need;
  /** Whether a pause lets nothing in it go on. */
  paused: boolean;
  /** A finished run has none, since its agents' events are not read. */
  agents?: Partial<Record<DisplayState, number>>;
  /** These three lists have the first few only. `text` is the start of it, as one line. */
  pendingInputs: Pick<EventOf<"request.opened">, "request" | "agent" | "kind" | "text">[];
  quiet: string[];
  stuck: string[];
  inputCount: number;
  /** Which notices and spans did not arrive, and why. Also why `resume --all` could not resume it. */
  undelivered?: string;
}

export interface UnreadableRow {
  run: string;
  status: "unreadable";
  startedAt: number;
  error: string;
  isNewer: boolean;
  need?: undefined;
}

/** `isWhole` is false for a snapshot that was folded without the events of agents. `today` is in epoch milliseconds. */
export function rowOf(snapshot: RunSnapshot, today: number, { isWhole = true } = {}): ReadableRow {
  const summary = summarizeRun(snapshot);
  const { run, name, title, project, status, end, startedAt, lastEventAt, pendingInputs, keptAlive, resumesAt } =
    summary;
  const agents = agentsOf(snapshot.run);
  const counts: ReadableRow["agents"] = {};
  const quiet: AgentState[] = [];
  for (const agent of agents) {
    const { state, quiet: isQuiet } = activityOf(snapshot, agent);
    counts[state] = (counts[state] ?? 0) + 1;
    if (isQuiet) quiet.push(agent);
  }
  const idsOf = (some: AgentState[]) => some.slice(0, MAX_LISTED).map(({ id }) => id);
  const stuck = idsOf(agents.filter((agent) => stuckOf(snapshot, agent)));
  return {
    ...{ run, name, title, project, status, startedAt, lastEventAt, keptAlive, resumesAt },
    pool: summary.pool,
    usage: isWhole || !end ? summary.usage : end.usage,
    cause: end?.cause,
    message: end?.message && clipLine(end.message, MAX_TEXT_CHARACTERS),
    need: needOf(summary, stuck.length > 0, today),
    paused: summary.pause?.isWhole ?? false,
    agents: isWhole ? counts : undefined,
    pendingInputs: pendingInputs.slice(0, MAX_LISTED).map(({ request, agent, kind, text }) => ({
      ...{ request, agent, kind },
      text: clipLine(kind === "approval" ? text.replace(/\n(?=.)/g, " ⏎ ") : text, MAX_TEXT_CHARACTERS),
    })),
    quiet: idsOf(quiet),
    stuck,
    inputCount: pendingInputs.length,
  };
}

function needOf(
  { end, needsPerson, lastEventAt, keptAlive }: RunSummary,
  isStuck: boolean,
  today: number,
): Need | undefined {
  if (!end) return needsPerson ? "asks" : isStuck ? "stuck" : undefined;
  if (end.status !== "suspended" || keptAlive || end.cause === "user" || today - lastEventAt > ABANDONED_MS)
    return undefined;
  if (end.signal === "SIGINT") return undefined; // A person pressed Ctrl+C.
  return isCrashEnd(end) ? "died" : "suspended";
}

/** Whether something has gone wrong in it, even if that needs no person. */
export function hasTrouble(row: RunRow): boolean {
  if (row.status === "unreadable" || row.status === "failed" || row.need || row.undelivered) return true;
  if (row.status === "suspended") return row.cause !== "user";
  if (row.pool?.outage || (row.pool?.waitingFor && !row.pool.isBrief)) return true;
  return row.quiet.length > 0 || Boolean(row.agents?.failed || row.agents?.backoff);
}

/** Those that need a person, then the live ones, then the rest. Among equals, the newest first. */
export function compareRows(a: RunRow, b: RunRow): number {
  const rankOf = (row: RunRow) => (row.need ? NEEDS.indexOf(row.need) : NEEDS.length + Number(!isGoing(row)));
  return rankOf(a) - rankOf(b) || b.startedAt - a.startedAt;
}

/** Whether it is at work, or will be again by itself. */
export const isGoing = (row: Pick<RunRow, "status"> & { keptAlive?: boolean }) =>
  row.status === "running" || row.status === "queued" || row.keptAlive === true;
