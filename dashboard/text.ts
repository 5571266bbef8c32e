import type { EventOf } from "../protocol/events.ts";
import type { Todo } from "../protocol/steering-events.ts";
import type { Usage } from "../protocol/usage.ts";
import type { AgentSummary } from "../state/agent-summary.ts";
import type { BatchProgress } from "../state/batch.ts";
import { labelOf } from "../state/label.ts";
import type { Pause } from "../state/pause.ts";
import type { RunSummary } from "../state/run-summary.ts";
import type { AgentState, RunState } from "../state/state.ts";
import { todoProgressOf } from "../state/todo-progress.ts";
import { clipLine } from "../system/text/clip.ts";
import { namesOf } from "../system/text/names.ts";

/** C0 and C1 controls but for tab and line feed, and the marks that reverse the direction of text. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with one
const COLOURS = /\x1b\[[\d;]*m/g;
const MAX_CALL_CHARACTERS = 240;
const MAX_NAME_CHARACTERS = 40;

/** Text that a terminal will only show: colours are dropped, and any other control code becomes its picture, as ␛. */
export function sanitize(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(COLOURS, "").replace(CONTROLS, pictureOf);
}

function pictureOf(control: string): string {
  const code = control.charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
}

/** The start of a text as one sanitized line. */
export function oneLine(text: string, limit = MAX_CALL_CHARACTERS): string {
  return sanitize(clipLine(text, limit));
}

/** What a view calls an agent: its label, or else its definition's name. `full` gives both, as `scout (read the logs)`. */
export function nameOf(run: RunState, agent: AgentState, form: "short" | "full" = "short"): string {
  const [name, label] = [agent.name, labelOf(run, agent) ?? ""].map((text) => oneLine(text, MAX_NAME_CHARACTERS));
  return (label && form === "full" ? `${name} (${label})` : label || name) ?? "";
}

export const formatNumber = (count: number) => count.toLocaleString("en");

export function formatTokens(count: number): string {
  if (count < 1000) return String(Math.round(count));
  const [value, unit] = count < 999_500 ? [count / 1e3, "k"] : [count / 1e6, "M"];
  return `${value.toFixed(value < 99.95 ? 1 : 0)}${unit}`;
}

/** An unknown cost is a dash, never zero. */
export function formatCost(usd: number | null): string {
  if (usd === null) return "–";
  if (usd > 0 && usd < 0.0005) return "<$.001";
  return `$${usd.toFixed(usd > 0 && usd < 0.0995 ? 3 : 2)}`;
}

/** A count that the server did not give is a dash, never zero, and one that lacks some replies is marked as a floor. */
export function formatCount(usage: Usage, count = usage.input + usage.output): string {
  if (usage.input + usage.output === 0) return "–";
  return `${usage.incomplete ? "≥" : ""}${formatTokens(count)}`;
}

export function formatUsage(usage: Usage): string {
  const tokens = usage.input + usage.output === 0 ? "no token count" : `${formatCount(usage)} tokens`;
  return `${tokens}${usage.cost === null ? "" : `, ${formatCost(usage.cost)}`}`;
}

/** The two largest units: `340ms`, `42s`, `3m07s`, `2h05m`, `3d04h`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.floor(ms))}ms`;
  const seconds = Math.floor(ms / 1000);
  const pair = (count: number, per: number, large: string, small: string) =>
    `${Math.floor(count / per)}${large}${String(Math.floor(count) % per).padStart(2, "0")}${small}`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(seconds, 60, "m", "s");
  if (seconds < 86_400) return pair(seconds / 60, 60, "h", "m");
  return pair(seconds / 3600, 24, "d", "h");
}

/** To the minute, and the same for every reader. */
export const formatTime = (at: number) => `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** A call as one sanitized line that begins with its tool: `bash npm test`, `grep TODO in src`. */
export function describeCall(tool: string, args: Record<string, unknown>): string {
  return oneLine(`${tool} ${subjectOf(tool, args)}`);
}

function subjectOf(tool: string, args: Record<string, unknown>): string {
  const text = (name: string, before = "", after = "") =>
    typeof args[name] === "string" ? before + args[name].slice(0, 4 * MAX_CALL_CHARACTERS) + after : "";
  switch (tool) {
    case "read":
    case "write":
    case "edit":
    case "ls":
      return text("path");
    case "grep":
    case "find":
      return text("pattern") + text("path", " in ");
    case "bash":
      return (args.background === true ? "(as a job) " : "") + text("cwd", "(in ", ") ") + text("command");
    case "delegate":
      return text("label", "[", "] ") + text("agent", "", ": ") + text("task");
    case "jobs":
      return text("action") + text("job", " ") + text("until", " until ");
    case "todo":
      return Array.isArray(args.items) && args.items.every(isTodo) ? describeTodos(args.items) : text("items");
    case "ask":
      return (args.to === "parent" ? "(its parent) " : "") + text("question");
    case "agents":
      return text("action") + text("agent", " ") + text("message", ": ");
    default: {
      const values = Object.values(args);
      if (values.length === 1 && typeof values[0] === "string") return values[0];
      return text("command") || (values.length > 0 ? JSON.stringify(args) : "");
    }
  }
}

const isTodo = (item: Partial<Todo> | null): item is Todo => typeof item?.text === "string";

/** As `2/5 Write the tests`, with the active item. Empty for no list. */
export function describeTodos(todos: readonly Todo[]): string {
  const progress = todoProgressOf(todos);
  return progress ? oneLine(`${progress.done}/${progress.total} ${progress.active ?? ""}`) : "";
}

/** What went wrong and what is done about it: `stall: retry in 2s`. */
export function describeRecovery({
  cause,
  action,
  delayMs,
  model,
  runtime,
  withoutExtras,
}: EventOf<"recovery">): string {
  const when = delayMs ? ` in ${formatDuration(delayMs)}` : "";
  const how = withoutExtras ? " without images and past reasoning" : "";
  return oneLine(`${cause}: ${action}${when}${how}${model ? ` with ${model}` : ""}${runtime ? `, by ${runtime}` : ""}`);
}

/** What an agent with a pending input of this kind does, to follow its name. */
export const describeAsking = (kind?: EventOf<"request.opened">["kind"]) =>
  kind === "approval" ? "needs approval" : "asks";

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

export function describeProgress({ done, failed, total, leftMs }: BatchProgress): string {
  const left = leftMs === undefined ? "" : `, about ${formatDuration(Math.max(leftMs, 1000))} left`;
  return `${done}/${total} done${failed > 0 ? `, ${failed} failed` : ""}${left}`;
}

export const describeState = ({ state, quiet, idleMs, isPausing }: AgentSummary) =>
  `${state}${quiet ? `, quiet for ${formatDuration(idleMs)}` : ""}${isPausing ? ", then pauses" : ""}`;

/** A run's status, but for a live one in which a pause lets nothing go on. */
export const describeStatus = ({
  status,
  pause,
}: Pick<RunSummary, "status" | "pause">): RunSummary["status"] | "paused" =>
  status === "running" && pause?.isWhole ? "paused" : status;

/** Who is paused, and the command that lets them go on. */
export function describePause(run: string, { agents, isWhole }: Pause): string {
  const [only] = agents.length === 1 ? agents : [];
  if (isWhole && !agents.some((id) => id.includes("."))) return `Run ${run} is paused. To go on: brood unpause ${run}`;
  const who = `${only ? `Agent ${only} is` : `Agents ${namesOf(agents)} are`} paused`;
  return `${who}${isWhole ? ", and the run waits for that" : ""}. To go on: brood unpause ${run}${only ? ` ${only}` : ""}`;
}
