import type { AttemptContext } from "../runtime.ts";
import type { JsonlProcess } from "./jsonl-process.ts";
import type { Recorder } from "./recorder.ts";

/** How to start and drive the programs of one protocol. */
export interface Adapter {
  /** What is added to the user's command. */
  arguments(context: AttemptContext): string[];
  connect(program: JsonlProcess, recorder: Recorder, context: AttemptContext): ExternalAgent;
}

/** How much a program has of its agent's conversation. `answers` is all up to its latest answer. */
export type Memory = "all" | "answers" | "nothing";

/** A running program, as the loop sees it. What it does goes to its recorder. */
export interface ExternalAgent {
  open(): Promise<Memory>;
  /** Whether it has paused between two turns of a prompt, and would go on without being told. */
  readonly isAtWork: boolean;
  /** Whether a new process could go on with its conversation. */
  readonly survivesRestart: boolean;
  /** Whether it is doing anything that an interrupt would stop. */
  readonly isBusy: boolean;
  /**
   * Tells it `text`, if there is any, and follows it to the end of its next turn. Resolves to false, with nothing
   * told, if a person has stepped in meanwhile.
   */
  advance(text: string): Promise<boolean>;
  /** A person has paused it. Returns what they should know, if that does not simply hold before its next request. */
  notePause(): string | undefined;
  /** For a program that does not wait between two turns: stops its prompt there if it may not go on. */
  restIfDue?(): Promise<void>;
  /** Asks it to drop the prompt that it is working on, and does not wait. */
  cancel(): void;
  /** Resolves to why not, if it cannot. */
  useModel(name: string): Promise<string | undefined>;
  compact(instructions?: string): Promise<void>;
  /** Resolves when it has shown that it is alive. */
  ping(): Promise<unknown>;
}
