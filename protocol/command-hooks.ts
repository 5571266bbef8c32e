import type { Failure } from "./failure.ts";

// Command hooks have Claude Code's events, names and matchers.

const TOOL_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure"] as const;
export const HOOK_EVENTS = [
  ...TOOL_EVENTS,
  "UserPromptSubmit",
  "SessionStart",
  "SubagentStart",
  "Stop",
  "SubagentStop",
  "PreCompact",
] as const;
export type HookEventName = (typeof HOOK_EVENTS)[number];

export const isToolEvent = (event: string) => TOOL_EVENTS.some((name) => name === event);

export interface CommandHook {
  event: HookEventName;
  /** Without one it runs for every tool, agent or reason. */
  matcher?: string;
  /** Rules, one of which a call must match as well. */
  conditions?: string[];
  command: string;
  timeoutMs: number;
  /** Its verdict blocks nothing. */
  isAsync?: boolean;
  /** The file that it is written in. */
  source: string;
  /** For a project's hook, the folder that its command was written for. */
  folder?: string;
  /** The files of the project that its command runs. */
  scripts?: string[];
  variables?: Record<string, string>;
  program?: "claude" | "pi";
}

/** A point between an agent's steps at which hooks have a say. `letter` is absent when the prompt is the task. */
export type Moment =
  | { kind: "start"; reason: "startup" | "resume" | "compact" }
  | { kind: "prompt"; text: string; letter?: number }
  | { kind: "stop"; answer: string; isRepeated: boolean };

/** What the hooks of one moment or call have said together. */
export interface HookVerdict {
  /** For the model. */
  context?: string;
  /** Why what they guard may not go ahead. */
  blocked?: string;
  /** Why the agent is to stop altogether. */
  halted?: string;
}

/** No nudge or retry follows it. */
export const hookFailure = (message: string): Failure => ({ cause: "hook", detail: "final", message });

export const haltOf = (agent: string, reason: string) => hookFailure(`A hook stopped agent ${agent}: ${reason}`);

/** A hook on one of these can refuse something, so no run simply goes without it. */
export const isCheck = ({ event, isAsync }: Pick<CommandHook, "event" | "isAsync">) =>
  !isAsync && ["PreToolUse", "UserPromptSubmit", "Stop", "SubagentStop"].includes(event);

/** Claude Code's names for Brood's tools, the present one first. */
export const CLAUDE_TOOL_NAMES = new Map([
  ["read", ["Read"]],
  ["write", ["Write"]],
  ["edit", ["Edit", "MultiEdit"]],
  ["bash", ["Bash"]],
  ["grep", ["Grep"]],
  ["find", ["Glob"]],
  ["ls", ["LS"]],
  ["fetch", ["WebFetch"]],
  ["delegate", ["Agent", "Task"]],
  ["ask", ["AskUserQuestion"]],
  ["tool_search", ["ToolSearch"]],
  ["todo", ["TodoWrite"]],
]);

const LIST_OF_NAMES = /^[\w\s|,-]+$/;

/** The first of the names that a matcher takes. It is a list of names, or else a regular expression. */
export function firstMatch(matcher: string | undefined, names: string[]): string | undefined {
  if (matcher === undefined) return names[0];
  if (!LIST_OF_NAMES.test(matcher)) return names.find((name) => new RegExp(matcher).test(name));
  const listed = matcher.toLowerCase().split(/\s*[|,]\s*/);
  return names.find((name) => listed.includes(name.toLowerCase()));
}
