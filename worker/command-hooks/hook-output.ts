import type { HookEventName, HookVerdict } from "../../protocol/command-hooks.ts";
import { isRecord } from "../../system/is-record.ts";
import { parseJson } from "../../system/text/parse-json.ts";

const BLOCKING_STATUS = 2;
/** The shell's, for a command that it could not find or start. */
const NOT_STARTED = [126, 127];
const PLAIN_OUTPUT_IS_CONTEXT: HookEventName[] = ["UserPromptSubmit", "SessionStart", "PreCompact"];
const NO_REASON = "It gave no reason.";
const MAX_JSON_STARTS = 10;
/** Any other JSON is plain output, such as a file that a hook shows to the model. */
const MEANT_AS_JSON =
  /"(decision|permissionDecision|hookSpecificOutput|continue|systemMessage|suppressOutput|additionalContext|updated\w+)"\s*:/;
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

/** Reads a hook's exit status and what it printed. */
export function readOutput(
  event: HookEventName,
  exit: HookExit,
  { isSandboxed }: { isSandboxed: boolean },
): HookOutput {
  const { status, failure } = exit;
  const [printed, complaint] = [exit.stdout.trim(), exit.stderr.trim()];
  const described = [failure, complaint].filter(Boolean).join(": ");
  // At a stop, a program that this machine lacks is a sound or a notice far more often than a check.
  if (event.endsWith("Stop") && status === 127 && complaint.endsWith("command not found")) return { error: described };
  if (status === undefined || NOT_STARTED.includes(status)) return { broken: described };
  const json = jsonIn(printed);
  const said = json ? readJson(json) : {};
  if (status === BLOCKING_STATUS)
    return { ...said, broken: undefined, blocked: complaint || said.blocked || printed || NO_REASON };
  if (json) return said;
  if (/^\{/m.test(printed) && MEANT_AS_JSON.test(printed)) return { broken: "What it printed is not valid JSON." };
  if (status === 0) return PLAIN_OUTPUT_IS_CONTEXT.includes(event) ? { context: printed || undefined } : {};
  // A guard that writes its log first has not come to its verdict.
  if (isSandboxed && event === "PreToolUse" && /read-only file system|EROFS/i.test(complaint))
    return { broken: `${described}\nTo let it write there, add the folder to sandbox.write.` };
  return { error: described };
}

/** A decision must not be lost for a line that a script or a profile printed before or after it. */
function jsonIn(printed: string): Record<string, unknown> | undefined {
  const starts = printed.matchAll(/^\{/gm).take(MAX_JSON_STARTS);
  const candidates = [...starts].flatMap(({ index }) => [
    printed.slice(index),
    printed.slice(index, printed.lastIndexOf("}") + 1),
  ]);
  return candidates
    .values()
    .filter((text) => MEANT_AS_JSON.test(text))
    .map(parseJson)
    .find(isRecord);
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
