import type { ToolResult } from "../../protocol/conversation.ts";
import { FILE_TOOLS } from "../../protocol/rules/rule.ts";
import { isRecord } from "../../system/is-record.ts";
import { contentOf } from "../content.ts";
import { absolutePath } from "../tools/files/paths.ts";

// Calls and results as Claude Code shows them to a hook, and a hook's changes as Brood's tools take them.

type Args = Record<string, unknown>;

/** By tool: Claude Code's name for each argument that it calls otherwise. */
const RENAMED: Record<string, Record<string, string>> = {
  read: { path: "file_path" },
  write: { path: "file_path" },
  edit: { path: "file_path" },
  bash: { background: "run_in_background" },
  todo: { items: "todos" },
  grep: { ignoreCase: "-i", context: "-C" },
  delegate: { task: "prompt", agent: "subagent_type", background: "run_in_background" },
};
/** Hooks hand these back, and they mean nothing to Brood's tools. */
const LABELS = ["description", "replace_all"];

const renamed = (args: Args, names: Record<string, string> = {}) =>
  Object.fromEntries(Object.entries(args).map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value]));

const namesFor = (tool: string) => (Object.hasOwn(RENAMED, tool) ? RENAMED[tool] : {});

/** An edit of several passages has them all, joined and as a list. */
export function toClaude(tool: string, given: Args, cwd: string): Args {
  const args = { ...given };
  if (FILE_TOOLS.includes(tool)) args.path = absolutePath(String(args.path ?? "."), cwd);
  if (tool === "bash" && typeof args.timeout === "number") args.timeout *= 1000;
  if (tool === "delegate") args.agent = agentTypeOf(args.agent);
  if (tool === "ask") return { questions: [args] };
  if (tool === "edit") {
    const edits = editsOf(given).map(({ oldText, newText }) => ({ old_string: oldText, new_string: newText }));
    const joined = (key: "old_string" | "new_string") => edits.map((edit) => edit[key]).join("\n");
    Object.assign(args, { old_string: joined("old_string"), new_string: joined("new_string"), edits });
  }
  return renamed(args, namesFor(tool));
}

/** What `updatedInput` leaves out stays as it was, since a hook for Claude Code knows of no `cwd` or `isolation`. */
export function fromClaude(tool: string, updated: Args, before: Args): Args {
  const names = Object.fromEntries(Object.entries(namesFor(tool) ?? {}).map(([own, theirs]) => [theirs, own]));
  if (tool.startsWith("mcp__")) return updated;
  const { old_string: oldText, new_string: newText, ...args } = renamed(updated, names);
  for (const label of LABELS) if (!Object.hasOwn(before, label)) delete args[label];
  if (tool === "bash" && typeof args.timeout === "number") args.timeout /= 1000;
  if (tool === "ask") return [args.questions].flat().find(isRecord) ?? args;
  if (tool === "edit") args.edits = [{ ...editsOf(before)[0], ...JSON.parse(JSON.stringify({ oldText, newText })) }];
  return { ...before, ...args };
}

export const agentTypeOf = (name: unknown = "general") => (name === "general" ? "general-purpose" : name);

export const editsOf = ({ edits }: Args) => [edits].flat().filter(isRecord);

export function responseOf(tool: string, { file_path: filePath }: Args, result: ToolResult): unknown {
  if (tool === "bash") return { stdout: result.text, stderr: "", interrupted: false, isImage: false };
  if (tool === "write" || tool === "edit") return { filePath, success: true };
  if (tool === "read") return { type: "text", file: { filePath, content: result.text } };
  return tool.startsWith("mcp__") ? contentOf(result) : { content: contentOf(result) };
}

/** The text in a hook's replacement for such a response. */
export function textOfResponse(response: unknown): string {
  if (typeof response === "string") return response;
  if (Array.isArray(response)) return response.map(textOfResponse).join("\n");
  if (!isRecord(response)) return JSON.stringify(response);
  if (typeof response.stdout === "string") return [response.stdout, response.stderr].filter(Boolean).join("\n");
  const inner = response.text ?? response.content ?? response.file;
  return inner === undefined ? JSON.stringify(response) : textOfResponse(inner);
}
