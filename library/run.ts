import type { SettingsFile } from "../orchestrator/settings/settings-file.ts";
import type { RunEvent } from "./events.ts";

/** Each control resolves once it is in the journal, and rejects when it makes no sense, as for an agent that has ended. */
export interface Run {
  readonly id: string;
  /** From the first event to the end. Each call reads the journal anew, so a slow reader never holds the run back. */
  events(): AsyncIterable<RunEvent>;
  /** A run that fails resolves too, with its `status` and `cause`. It rejects only when the journal cannot be used. */
  readonly outcome: Promise<RunEvent<"run.ended">>;
  /** Gives an agent a message before its next model request, or with `followUp` when it would otherwise end. */
  steer(agent: string, text: string, options?: { followUp?: boolean }): Promise<void>;
  /** Ends an agent and all below it, or the whole run. */
  abort(agent?: string): Promise<void>;
  /** Replaces an agent's worker. It keeps its conversation. */
  restart(agent: string, options?: { model?: string }): Promise<void>;
  /** Shortens an agent's conversation before its next model request. */
  compact(agent: string, instructions?: string): Promise<void>;
  /** `text` is `allow` or `deny` for an approval, and any text for a question. */
  answer(request: string, text: string): Promise<void>;
}

/** A run that this process supervises. By its `outcome`, its processes are gone and its spans have been sent. */
export interface OwnRun extends Run {
  /** Stops the run so that `resume` can continue it. */
  suspend(): void;
}

/**
 * Returns the answer: `allow` or `deny` for an approval, any text for a question. `undefined` leaves the request open,
 * for `answer`. If it throws, or its answer does not fit, an approval is denied and a question is declined.
 */
export type RequestHandler = (request: {
  request: string;
  agent: string;
  kind: "approval" | "question";
  /** The question, or the call that needs approval. */
  text: string;
  /** Aborts once no answer is needed any more. */
  signal: AbortSignal;
}) => string | undefined | Promise<string | undefined>;

interface Options {
  /** As in a settings file. They win over the user's and the project's, and need no trust. */
  settings?: SettingsFile;
  /** Without one, an approval is denied and a question is declined at once. */
  onRequest?: RequestHandler;
  /** Aborts the run. */
  signal?: AbortSignal;
}

export interface StartOptions extends Options {
  task: string;
  /** Where the agents work. Default: the current folder. */
  cwd?: string;
  /** The agent that gets the task. Default: `lead`. */
  agent?: string;
  /** A workflow module that gets the task in place of a lead. A relative path starts at `cwd`. */
  workflow?: string;
  /** Lets no agent change a file or run a command. */
  readOnly?: boolean;
}

/** A run keeps its `settings`, unless others are given in their place. */
export interface ResumeOptions extends Options {
  /** For the lead. */
  message?: string;
}
