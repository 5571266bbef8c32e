import type { Assignment } from "./assignment.ts";
import type { Conversation } from "./conversation.ts";
import type { JobMethods } from "./jobs.ts";
import type { McpPromptRequest } from "./mcp-server.ts";
import type { ShellLines, ShellOutput } from "./shell-lines.ts";

/** What the supervisor asks of a worker. */
export interface WorkerMethods extends JobMethods {
  /** Runs one agent until it is told to stop. Afterwards a worker that is `reusable` holds nothing of that agent. */
  work(assignment: Assignment): Promise<{ reusable: boolean }>;
  /** The next part of a long conversation, ahead of `work`, whose assignment then has only the last. */
  takeHistory(entries: Conversation): void;
  /** Loads the code for these while it waits for an agent. It starts nothing, and runs none of a user's code. */
  load(parts: LaterParts): Promise<void>;
  /** Stops the request or the calls that have these spans. */
  interrupt(order: { spans: string[] }): void;
  /** Gives the text of an MCP server's prompt. The worker can run no agent afterwards. */
  mcpPrompt(request: McpPromptRequest): Promise<string>;
  /** Runs a template's shell lines, before there is a run. The worker can run no agent afterwards. */
  shellLines(request: ShellLines): Promise<ShellOutput[]>;
  /** Loads one more extension, only to see that it loads. The worker can run no agent afterwards. */
  check(trial: { run: string; cwd: string; extension: string }): Promise<ExtensionFacts>;
}

/** What a worker loads only for an agent that has it. A worker that has used one of them is not used again. */
export type LaterParts = Record<"sandbox" | "extensions" | "mcp", boolean>;

export interface ExtensionFacts {
  hooks: string[];
  hasTools: boolean;
  /** The parts of it that have no effect outside Pi. */
  off: string[];
}
