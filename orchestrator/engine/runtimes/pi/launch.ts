import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Assignment } from "../../../../protocol/assignment.ts";
import { piSpelling } from "../../../../protocol/rules/tool-name.ts";
import type { ToolScope } from "../../../../protocol/tool-scope.ts";
import { UsageError } from "../../../../system/errors.ts";
import { SECRETS_EXTENSION } from "./secrets.ts";
import { copyIgnoredSettings, trustExtension } from "./worktree.ts";

/** The title of the dialog by which Pi asks permission for its next turn. */
export const GATE = "brood:next-turn";
/** And of the one by which a call waits for the checkpoint before it. */
export const CALL_GATE = "brood:next-call";
export const READING_TOOLS = ["read", "grep", "find", "ls"];

/**
 * Pi's RPC tells of a turn's end but does not wait there, so a steer or a limit would come one request late.
 * This extension makes it wait, whenever it would go on by itself, and before a call that may change files.
 */
const GATE_EXTENSION = `export default (pi) => {
  pi.on("turn_end", async ({ toolResults }, { ui, signal }) => {
    if (toolResults.length > 0) await ui.input("${GATE}", "", { signal });
  });
  pi.on("tool_call", async ({ toolName }, { ui, signal }) => {
    if (!${JSON.stringify(READING_TOOLS)}.includes(toolName)) await ui.input("${CALL_GATE}", "", { signal });
  });
};
`;

/** With `--append-system-prompt`, Pi would no longer look for the user's or the project's APPEND_SYSTEM.md. */
const promptExtension = (prompt: string) => `export default (pi) => {
  const after = (text) => [text, ${JSON.stringify(prompt)}].filter(Boolean).join("\\n\\n");
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    options.appendSystemPrompt = after(options.appendSystemPrompt);
    if (options.forceSystemPrompt !== undefined) options.forceSystemPrompt = after(options.forceSystemPrompt);
  });
};
`;

/** Puts Pi's files for this agent in the run's folder. Each attempt opens the same session, until the agent starts over. */
export function argumentsFor(assignment: Assignment, hasSession: boolean): string[] {
  const { agent, cwd, baseFolder, copies, runFolder, system, effort, tools, secrets } = assignment;
  const folder = join(runFolder, "pi", agent);
  const file = (name: string, text: string) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  if (cwd !== baseFolder) checkUnguarded([baseFolder, copies.originalCwd]);
  if (!hasSession) rmSync(folder, { recursive: true, force: true });
  if (copies.own && cwd === baseFolder && !existsSync(folder)) copyIgnoredSettings(copies.originalCwd, cwd);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return [
    ["--mode", "rpc"],
    ["--session", join(folder, "session.jsonl")],
    ["--extension", file("gate.js", GATE_EXTENSION)],
    copies.own ? ["--extension", file("trust.js", trustExtension(copies.originalCwd))] : [],
    Object.keys(secrets).length > 0 ? ["--extension", file("secrets.js", SECRETS_EXTENSION)] : [],
    ["--extension", file("prompt.js", promptExtension(system))],
    effort ? ["--thinking", effort === "none" ? "off" : effort] : [],
    toolFlags(tools),
  ].flat();
}

/** Pi looks for a project's set-up only where it starts, and a delegation's `cwd` must not shake off a guard. */
function checkUnguarded(folders: string[]): void {
  const guards = folders.flatMap((folder) => ["extensions", "settings.json"].map((name) => join(folder, ".pi", name)));
  const guard = guards.find(existsSync);
  if (!guard) return;
  throw new UsageError(
    `With a cwd, Pi would not apply ${guard}, so it was not started. Leave cwd out, and name the folder in the task.`,
  );
}

function toolFlags({ only, except }: ToolScope): string[] {
  const list = (names: string[]) =>
    names.flatMap((name) => (name.startsWith("mcp__") ? [name, `${name}__*`].map(piSpelling) : name)).join();
  const excluded = except.length > 0 ? ["--exclude-tools", list(except)] : [];
  if (!only) return excluded;
  if (only.length === 0) return ["--no-tools"];
  // Unless a list names one of them, Pi adds all its MCP tools to it.
  const mcp = only.some((name) => name.startsWith("mcp__")) ? [] : ["--no-mcp"];
  return ["--tools", list(only), ...mcp, ...excluded];
}
