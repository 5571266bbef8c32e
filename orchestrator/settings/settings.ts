import type { Model } from "../../protocol/assignment.ts";
import type { CommandHook } from "../../protocol/command-hooks.ts";
import type { Effort } from "../../protocol/effort.ts";
import type { McpServer } from "../../protocol/mcp-server.ts";
import type { Recipient } from "../../protocol/notice.ts";
import type { RuleSet } from "../../protocol/rules/rule.ts";
import type { Secrets } from "../../protocol/secrets.ts";
import type { Tokens } from "../../protocol/usage.ts";
import type { Instructions } from "./instructions/instructions.ts";
import type { Package, Side } from "./paths.ts";
import type { Skill } from "./skills.ts";

/** Every layer of settings, merged and validated. Durations are milliseconds, null is no limit, paths are absolute. */
export interface Settings {
  project: string;
  isTrusted: boolean;
  /** `provider/id`, when one is set or a key in the environment suggests one. */
  model?: string;
  models: ModelCatalog;
  limits: {
    concurrency: number;
    depth: number;
    agents: number;
    repeats: number;
    tokens: number | null;
    cost: number | null;
  };
  runTimeout: number | null;
  askTimeout: number | null;
  /** Absent unless it is set. */
  stuckMs?: number | null;
  notify: Recipient[];
  /** Built-in, from files and from the settings, with the run's defaults filled in. */
  agents: Map<string, AgentDefinition>;
  /** By lower-case name: why an agent that is defined cannot be used. */
  unavailableAgents: Map<string, string>;
  /** One for each settings file that has any, and the built-in ones. */
  rules: RuleSet[];
  /** For an agent whose worktree started from uncommitted files. */
  pushRules: RuleSet;
  /** By an agent's name: the rules of its `permissionMode`, for it and all below it. */
  agentModes: Map<string, RuleSet[]>;
  /** From `--tools` and `--read-only`. */
  toolBound?: string[];
  readOnly: boolean;
  /** By the name that agent files ask for, the tool that stands in. `mcp__SERVER` is all of a server's. */
  toolAliases: Record<string, string>;
  /** Restrictions that Brood found and cannot apply, each with how to go on. No agent starts under one. */
  unapplied: string[];
  sandbox: { write: string[]; network: string[] } | null;
  worktreeSetup?: string;
  checkpoints: boolean;
  /** From `--verify`. */
  verify?: string;
  /** `isPis` marks those of Pi's own set-up, which nobody chose for Brood. */
  extensions: { path: string; isPis: boolean }[];
  /** Those that have a `tool_call` hook, and whether any has an `input` hook. Only the preflight check can tell. */
  guardingExtensions: Settings["extensions"];
  hasInputHook?: boolean;
  hooks: CommandHook[];
  /** Where packages' hooks and servers keep their data. A run creates them. */
  dataFolders: string[];
  /** By name: those that an agent's definition adds. */
  agentHooks: Map<string, CommandHook[]>;
  mcpServers: Record<string, McpServer>;
  /** By name: why a server cannot be started. */
  unavailableServers: Record<string, string>;
  runtimes: Record<string, { protocol: "pi" | "acp"; command: string[] }>;
  instructions: Instructions;
  skills: Skill[];
  /** The environment of workers and of Brood's own git: the host's, less the providers' keys. */
  toolEnv: NodeJS.ProcessEnv;
  /** What commands, MCP servers and other runtimes get in its place, if that differs. */
  commandEnv?: NodeJS.ProcessEnv;
  /** Whether a program gave the run an environment, which is not stored. */
  hasOwnEnv: boolean;
  secrets: Secrets;
  /** The names of the variables that may hold a provider's key, or a pool's login. */
  keyVariables: string[];
  /** The latter, which not even another runtime gets. */
  poolVariables: string[];
  /** By provider, the host that its requests go to. */
  hosts: Record<string, string>;
  /** What was left out, and why. */
  warnings: string[];
}

/** What a resume or a fork goes on with, unless a flag or a setting names something else. */
export type Kept = Partial<Pick<Settings, "model" | "hosts">>;

export interface AgentDefinition {
  name: string;
  /** Further names that it goes by, such as a package's agent without the package. */
  aliases?: string[];
  description: string;
  prompt: string;
  tools?: string[];
  disallowedTools: string[];
  /** As written: `provider/id` or a bare name. */
  model?: string;
  effort?: Effort;
  /** A key of `runtimes`. */
  runtime?: string;
  isolation?: "worktree";
  verify?: string;
  turns: number;
  timeouts: Timeouts;
  retry: Retry;
  rules?: RuleSet;
  /** The files that give it Claude Code's `permissionMode: dontAsk`. */
  dontAskIn?: ({ path: string; inProject: boolean } & Side)[];
  /** What narrows `tools` to parts of them, such as `bash(git *)`. Unlike `rules`, these do not bind its children. */
  toolRules?: RuleSet[];
  /** As written, from each source that is in effect. */
  hooks?: ({ source: string; values: Record<string, unknown>; package?: Package } & Side)[];
  /** Whose text is part of its prompt. */
  skills?: string[];
}

export interface Timeouts {
  heartbeat: number;
  modelSilence: number | null;
  modelProgress: number | null;
  tool: number | null;
  agent: number | null;
}

export interface Retry {
  attempts: number;
  baseDelay: number;
  maxDelay: number;
  restarts: number;
  /** Each `provider/id`. */
  fallbackModels: string[];
}

export interface ModelCatalog {
  /** `ofAgent` gives what an agent's `model` stands for, whether or not that can be used. */
  names: { ofAgent(name: string | undefined): string | undefined };
  /** Takes `provider/id` or an alias. Throws a `UsageError` when it is unknown, has no key, or has no price under a cost limit. */
  resolve(name: string): Model;
  /** For an agent's `model`: as `resolve`, but a bare name that means nothing in this run gives undefined, to inherit. */
  resolveOrInherit(name: string): Model | undefined;
  /** Whether it is an alias, or of the run's own provider or of one that the settings name. */
  isOffered(name: string): boolean;
  /** The variables that may hold the key for a model, also for one that only another runtime knows. */
  keyVariablesOf(name: string): string[];
  /** In USD: by the price in the settings, as `reported` by the server, or by the published price. Otherwise null. */
  cost(name: string, tokens: Tokens, reported?: number): number | null;
}
