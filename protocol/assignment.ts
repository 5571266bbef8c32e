import type { CommandHook } from "./command-hooks.ts";
import type { Conversation } from "./conversation.ts";
import type { Copies } from "./copies.ts";
import type { Effort } from "./effort.ts";
import type { McpServer } from "./mcp-server.ts";
import type { RuleSet } from "./rules/rule.ts";
import type { Secrets } from "./secrets.ts";
import type { Seen } from "./seen.ts";
import type { ToolScope } from "./tool-scope.ts";
import type { TraceCarrier } from "./trace-context.ts";

/** A worker's start message: all that it knows about the agent it runs. */
export interface Assignment {
  run: string;
  /** The run's, which its processes carry. */
  mark: string;
  agent: string;
  /** Its definition's name, and then the others that it goes by. */
  names: string[];
  isChild: boolean;
  /** Whether the person has trusted the project. */
  isTrusted: boolean;
  cwd: string;
  /** What `cwd` would be if no delegation had named one. Rules, hooks and MCP servers keep to this. */
  baseFolder: string;
  /** For its commands and MCP servers, in place of the worker's own environment. */
  commandEnv?: NodeJS.ProcessEnv;
  /** For its commands, on top of that. */
  variables: Record<string, string>;
  /** The person's own, also for an agent that works in a copy. */
  project: string;
  copies: Copies;
  /** Where a result that is too long for the model is kept whole. */
  outputFolder: string;
  /** The worker touches this file once it has ended its commands for want of a supervisor. */
  endNote: string;
  /** For what a runtime keeps with the run, and what goes when that is pruned. */
  runFolder: string;
  secrets: Secrets;
  /** Its tokens are secrets too, and change during a run. */
  loginsFolder: string;
  system: string;
  /** The end of `system`, which its siblings may not have. */
  ownSystem: string;
  /** As wanted. A worker is told with each request what its model is to be sent. */
  effort?: Effort;
  /** The calls of its last turn that have no result yet are the first thing to run. */
  conversation: Conversation;
  /** The ids of the calls whose results only say that they were interrupted. */
  interruptedCalls: string[];
  /** Deferred tools that its searches have found so far. */
  foundTools: string[];
  /** What it has read and written so far, in order. `isJustRead` marks the reads of a reply that is still open. */
  seen: (Seen & { isJustRead?: boolean })[];
  /** The agents that `delegate` can name. None when this one cannot delegate. */
  delegates: { name: string; description: string }[];
  /** The agents and skills that the prompt has no room to list. `tool_search` finds them. */
  unlisted: { kind: "agent" | "skill"; name: string; description: string; path?: string }[];
  tools: ToolScope;
  /** In milliseconds. */
  timeouts: { heartbeat: number; tool: number | null };
  /** Those of every settings file, of this agent and of each agent above it. */
  rules: RuleSet[];
  sandbox: Sandbox | null;
  /** By absolute path. One that `lacksTools` is there for its hooks alone. */
  extensions: { path: string; isPis: boolean; lacksTools: boolean }[];
  hooks: CommandHook[];
  /** By another program's name for a tool that Brood lacks: the tool that stands in for it. */
  toolAliases: Record<string, string>;
  mcpServers: Record<string, McpServer>;
  /** Servers that the settings name but that cannot be started, each with the reason. */
  unavailableServers: Record<string, string>;
  /** The attempt's span. */
  trace: TraceCarrier;
}

/** All paths are absolute. */
export interface Sandbox {
  write: string[];
  network: string[];
  /** Neither readable nor writable, but for what `write` or the output folder opens inside them. */
  hidden: string[];
  /** Read-only even inside `write`, because Brood itself runs or trusts them. */
  frozen: string[];
}

/** All that a worker needs to ask one model. It travels over the pipe, so that no key is in an environment. */
export interface Model {
  /** `provider/id`. */
  name: string;
  provider: string;
  id: string;
  /** No setting names `ollama`: a server that turns out to be one is asked in its own API. */
  api: "anthropic" | "openai-chat" | "openai-responses" | "ollama";
  baseUrl: string;
  apiKey?: string;
  /** The provider's own, beside the key. */
  headers?: Record<string, string>;
  /** Whether it is in the catalogue, or at a known maker's address. Any other may queue requests, or cut a prompt. */
  isHosted?: boolean;
  contextWindow: number;
  /** Whether the settings give the window. */
  isWindowSet?: boolean;
  /** Whether a request must say how long its reply may be. */
  needsOutputLimit?: boolean;
  /** How long its server keeps a prompt cache. Without it none is refreshed. */
  cacheTtlMs?: number;
  /** These are absent while they are unknown. */
  outputLimit?: number;
  efforts?: Effort[];
  takesImages?: boolean;
  summarizesReasoning?: boolean;
}

/** Of a model's full name, `provider/id`. */
export const providerOf = (model: string) => model.split("/", 1)[0] ?? model;
