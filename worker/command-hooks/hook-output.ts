import { isRecord } from "../../protocol/arguments.ts";
import type { HookEventName, HookVerdict } from "../../protocol/command-hooks.ts";

const BLOCKING_STATUS = 2;
/** The shell's, for a command that it could not find or start. */
const NOT_STARTED = [126, 127];
const PLAIN_OUTPUT_IS_CONTEXT: HookEventName[] = ["UserPromptSubmit", "SessionStart", "PreCompact"];
const DECISIONS = ["allow", "approve", "deny", "block", "ask", "defer"];

export interface HookExit {
  /** Absent when it did not exit by itself. */
  status?: number;
  failure?: string;
  stdout: string;
  stderr: string;
}

/** What one hook has said. */
export interface HookOutput extends HookVerdict {
  /** Why a person must approve the call. */
  question?: string;
  updatedInput?: Record<string, unknown>;
  updatedOutput?: unknown;
  /** For the person. */
  message?: string;
  /** It failed with a status of its own choice, which by Claude Code's rules blocks nothing. */
  error?: string;
  /** It gave no verdict at all: it did not start or finish, or what it printed makes no sense. */
  broken?: string;
}

/** Reads a hook's exit status and what it printed, as Claude Code does. */
export function readOutput(event: HookEventName, { status, failure, stdout, stderr }: HookExit): HookOutput {
  const [printed, complaint] = [stdout.trim(), stderr.trim()];
  const described = [failure, complaint].filter(Boolean).join(": ");
  if (status === undefined || NOT_STARTED.includes(status)) return { broken: described };
  const json = jsonIn(printed);
  const said = json ? readJson(json) : {};
  if (status === BLOCKING_STATUS)
    return { ...said, broken: undefined, blocked: complaint || said.blocked || printed || NO_REASON };
  if (json) return said;
  if (/^\{\s*"/.test(printed) && !PLAIN_OUTPUT_IS_CONTEXT.includes(event))
    return { broken: "What it printed is not valid JSON." };
  if (status !== 0) return { error: described };
  return PLAIN_OUTPUT_IS_CONTEXT.includes(event) ? { context: printed || undefined } : {};
}

const NO_REASON = "It gave no reason.";

/** A decision must not be lost for a line that a script or a profile printed before it. */
function jsonIn(printed: string): Record<string, unknown> | undefined {
  try {
    const start = printed.startsWith("{") ? 0 : printed.search(/^\{\s*"(decision|hookSpecificOutput|continue)"/m);
    return start === -1 ? undefined : JSON.parse(printed.slice(start));
  } catch {
    return undefined;
  }
}

function readJson(json: Record<string, unknown>): HookOutput {
  const fields = { ...json, ...(isRecord(json.hookSpecificOutput) && json.hookSpecificOutput) };
  const text = (key: string) => (typeof fields[key] === "string" && fields[key].trim()) || undefined;
  const decisions = [text("permissionDecision"), text("decision")].flatMap((decision) => decision?.toLowerCase() ?? []);
  const unknown = decisions.find((decision) => !DECISIONS.includes(decision));
  const reasonIf = (...kinds: string[]) =>
    decisions.some((decision) => kinds.includes(decision))
      ? (text("permissionDecisionReason") ?? text("reason") ?? NO_REASON)
      : undefined;
  return {
    blocked: reasonIf("deny", "block"),
    question: reasonIf("ask", "defer"),
    halted: fields.continue === false ? (text("stopReason") ?? NO_REASON) : undefined,
    context: text("additionalContext"),
    message: text("systemMessage"),
    updatedInput: isRecord(fields.updatedInput) ? fields.updatedInput : undefined,
    updatedOutput: fields.updatedToolOutput ?? fields.updatedMCPToolOutput ?? undefined,
    broken: unknown && `Its decision "${unknown}" is none of ${DECISIONS.join(", ")}.`,
  };
}
