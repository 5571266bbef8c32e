import type { Static, TSchema } from "typebox";
import type { ToolResult } from "../../protocol/conversation.ts";
import type { RuleSet } from "../../protocol/rules/rule.ts";
import type { Secrets } from "../../protocol/secrets.ts";
import type { Seen } from "../../protocol/seen.ts";
import type { CommandEnd } from "../../protocol/supervision.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import type { KnownProcess } from "../../system/processes.ts";
import type { Extent } from "../calls/seen-files.ts";

export interface Tool<Parameters extends TSchema = TSchema> {
  name: string;
  /** Other names by which rules and lists of tools may know it. */
  aliases?: string[];
  description: string;
  parameters: Parameters;
  /** Which of its neighbours in a reply a call may overlap: see `runInOrder`. Default: "alone". */
  kind?: "read" | "write" | "command" | "delegate" | "alone";
  /** Whether an argument that `parameters` does not name is refused. Another's tool says so in its own schema. */
  isBuiltIn?: boolean;
  /** Whether it may change files that it does not hold with `lockFile`. A checkpoint is then taken before and after. */
  mayChangeFiles?: boolean;
  /** Whether a call that a crash interrupted may simply run again. */
  replaySafe?: boolean;
  /** This call's own time limit in milliseconds, or null for none. Undefined leaves it to `timeouts.tool`. */
  timeoutMs?(args: Static<Parameters>): number | null | undefined;
  /** Gets arguments that fit `parameters`. What it throws becomes an error result with that message. */
  execute(args: Static<Parameters>, call: CallContext): Promise<ToolResult & { seen?: Seen; outputOf?: string }>;
}

export interface CallContext {
  toolCallId: string;
  span: string;
  trace: TraceCarrier;
  cwd: string;
  /** For a command: the worker's environment with this call's trace context. */
  env: NodeJS.ProcessEnv;
  /** The run's, by which its processes are found. */
  mark?: string;
  /** Where output that is too long for the model is kept whole. It may not exist yet. */
  outputFolder: string;
  secrets: Secrets;
  /** Whether a hook has yet to see the result, so that none of it may be stored. */
  isFiltered: boolean;
  /** Whether the agent has read or written all of what a file holds, by its real path and its bytes. */
  hasSeen(path: string, content: Buffer): Extent;
  /** Lets the later calls of the reply go ahead, since this one only waits from here on. */
  stepAside(): void;
  /** Aborts when the call times out or is interrupted, with an `Error` that says so. The tool then has a few seconds to return. */
  signal: AbortSignal;
  confinement: Confinement;
  rules: RuleSet[];
  /** The hosts that the sandbox lets it reach. Without a sandbox there is no list. */
  hosts?: string[];
  /** Takes other arguments for this call, as after a redirect, past the rules, the hooks and a person. */
  admit(args: Record<string, unknown>): Promise<Record<string, unknown>>;
  /** Asks a person about this call. Its clock stands still meanwhile. */
  approve(text: string): Promise<boolean>;
  /** False for a file, by its absolute path, that a rule on reading guards. A search of its folder passes over it. */
  maySearch(path: string): boolean;
  /** Shows output to whoever is watching, while the call runs. */
  stream(text: string): void;
  /** Holds a file, by its real path, against every other agent, of any run, until this call ends. */
  lockFile(path: string): Promise<void>;
  /** Makes a process known to the worker and the supervisor, either of which ends its group when the agent stops. */
  own(process: KnownProcess): void;
  noteCommandEnd(end: CommandEnd): void;
  /** Runs a command that goes on after this call, and resolves to its id. */
  startJob(command: string, call: CallContext, timeoutMs: number | null): Promise<string>;
  /** Runs another tool under this call, past the same rules and hooks. */
  callTool(name: string, args: Record<string, unknown>): Promise<ToolResult>;
}

/** The sandbox, as tools see it. */
export interface Confinement {
  /** The program and arguments that run a shell command. */
  shell(command: string): Promise<[program: string, ...args: string[]]>;
  /** Each takes an absolute path, and throws when the sandbox forbids it. */
  checkRead(path: string): void;
  checkWrite(path: string): void;
}

export const UNCONFINED: Confinement = {
  shell: async (command) => ["bash", "-c", command],
  checkRead() {},
  checkWrite() {},
};

/** A built-in tool. The type of `execute`'s arguments is inferred from the schema. */
export function tool<Parameters extends TSchema>(definition: Tool<Parameters>): Tool {
  return { ...definition, isBuiltIn: true };
}
