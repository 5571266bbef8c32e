import type { SettingsFile } from "../orchestrator/settings/settings-file.ts";
import type { ChangedFile, RunEvent } from "./events.ts";

/** Each control resolves once it is in the journal, and rejects when it makes no sense, as for an agent that has ended. */
export interface Run {
  readonly id: string;
  /** From the first event to the end. Each call reads the journal anew, so a slow reader never holds the run back. */
  events(): AsyncIterable<RunEvent>;
  /** A run that fails resolves too, with its `status` and `cause`. It rejects only when the journal cannot be used. */
  readonly outcome: Promise<RunEvent<"run.ended">>;
  /** Gives an agent a message before its next model request, or with `followUp` when it would otherwise end. */
  steer(agent: string, text: string, options?: { followUp?: boolean }): Promise<void>;
  /** Stops an agent's open request or running calls. `text` is its next message. Its jobs and children go on. */
  interrupt(agent: string, text?: string): Promise<void>;
  /** Holds an agent and all below it, or the whole run, before their next model request. */
  pause(agent?: string): Promise<void>;
  /** Rejects if nothing there is paused. */
  unpause(agent?: string): Promise<void>;
  /** Ends an agent and all below it, or the whole run. */
  abort(agent?: string): Promise<void>;
  /** Replaces an agent's worker. It keeps its conversation. */
  restart(agent: string, options?: { model?: string }): Promise<void>;
  /** Shortens an agent's conversation before its next model request. */
  compact(agent: string, instructions?: string): Promise<void>;
  /** `text` is `allow`, `always` or `deny` for an approval, and any text for a question. */
  answer(request: string, text: string): Promise<void>;
  /** What the run changed in the project's files, or what one agent and all below it changed wherever they worked. */
  diff(agent?: string): Promise<{
    /** What `git apply` takes. It is bytes, since a file's text need not be UTF-8. */
    patch: Buffer;
    /** The counts are of lines, and null for a binary file or one whose content is not on record. */
    files: (ChangedFile & { added: number | null; removed: number | null })[];
    /** What the patch lacks, and which changes have no known author. */
    notes: string[];
  }>;
  /** Applies an isolated agent's work, or that of every top-level agent that succeeded. A conflict rejects. */
  merge(agent?: string, options?: { markers?: boolean }): Promise<Applied>;
  /** Takes the changes of the run or of an agent back out of the project's files. A conflict rejects. */
  undo(agent?: string, options?: { after?: number; redo?: boolean; uncertain?: boolean }): Promise<Applied>;
}

/** All of `files` were changed. `message` says so in words, and names what was left out. */
interface Applied {
  files: ChangedFile[];
  message: string;
}

/** A run that this process supervises. By its `outcome`, its processes are gone and its spans have been sent. */
export interface OwnRun extends Run {
  /**
   * Stops the run so that `resume` can continue it, and resolves once it has stopped. Running requests and calls may go
   * on for `grace`: a duration such as `"30s"`, or milliseconds. Default: none.
   */
  suspend(options?: { grace?: string | number }): Promise<void>;
}

/**
 * Returns the answer: `allow`, `always` or `deny` for an approval, any text for a question. `undefined` leaves the request open,
 * for `answer`. If it throws, or its answer does not fit, an approval is denied and a question is declined.
 */
export type RequestHandler = (request: {
  request: string;
  agent: string;
  kind: "approval" | "question";
  /** The question, or the call that needs approval. */
  text: string;
  /** The `ask` rules that the answer `always` lifts for the rest of the run. Without them, `always` does not fit. */
  rules?: string[];
  /** Aborts once no answer is needed any more. */
  signal: AbortSignal;
}) => string | undefined | Promise<string | undefined>;

interface Options {
  /** As in a settings file. They win over the user's and the project's, and need no trust. */
  settings?: SettingsFile;
  /**
   * The whole environment of the run's commands, MCP servers and other runtimes. Default: `process.env`.
   * It is never stored, so a run that has had one needs one at each resume.
   */
  env?: Record<string, string | undefined>;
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
  /** Sends it to the pool that the settings name. It then outlives this process, and takes no `env`. */
  pool?: boolean;
}

/** A run keeps its `settings`, unless others are given in their place. */
export interface ResumeOptions extends Options {
  /** For the lead, or for the tasks of a batch that have failed. */
  message?: string;
  /** Starts those tasks over, from clean files. */
  fresh?: boolean;
  /** Puts back work that is missing from the project's files. */
  restore?: boolean;
  /** Goes on without work that is missing. */
  allowMissing?: boolean;
  /** Lets an imported run use the commands, workflow and settings that it names. */
  trustRun?: boolean;
}

export interface OpenOptions {
  /** Only their `pool` counts here. */
  settings?: SettingsFile;
}

export interface ListOptions extends OpenOptions {
  /** Only the runs of the current folder's project. */
  here?: boolean;
  /** Only this many of the newest. */
  limit?: number;
}

/** `run` is its id, and times are ISO 8601. */
export type ListedRun =
  | {
      run: string;
      name?: string;
      /** Only a pool's run is ever `queued`. */
      status: "queued" | "running" | RunEvent<"run.ended">["status"];
      /** Whether a pause holds all of its agents. */
      paused: boolean;
      cause?: string;
      /** Only a pool's run has this: the machine that has it now, or a sentence on what it waits for. */
      pool?: { machine?: string; waitingFor?: string };
      /** Whether it has `--keep-alive`, and the process that sees to that lives. */
      keptAlive: boolean;
      /** When a suspended run is resumed by itself. */
      resumesAt?: string;
      /** The start of its task. */
      title: string;
      project: string;
      usage: RunEvent<"run.ended">["usage"];
      startedAt: string;
      lastEventAt: string;
      /** How many questions and approvals wait for an answer. */
      requests: number;
    }
  | { run: string; status: "unreadable"; startedAt: string; error: string };
