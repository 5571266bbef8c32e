import type { ChangeControls } from "../../protocol/changes.ts";
import type { Command } from "../../protocol/control.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { EventSource } from "../../state/event-source.ts";
import type { WorkSummary } from "./review.ts";

/** An open run, to read, to command and to take work from. The caller closes that of a `SupervisedRun`. */
export interface RunView extends EventSource, ChangeControls {
  /** Resolves once the command is in the journal. Rejects with a `UsageError` when it makes no sense. */
  command(command: Command): Promise<void>;
  close(): void;
}

/** Why a front end suspends a run: a signal that it got, or else something that it can put in words. */
export type Interruption = { signal: string } | { message?: string };

/** One start of a run, which this process supervises, or has sent to a pool and follows. */
export interface SupervisedRun {
  id: string;
  view: RunView;
  /** The `seq` before the first event of this start. */
  after: number;
  /** Resolves once every process is gone. Rejects with a `StoreError` when the journal cannot be written. */
  outcome: Promise<EventOf<"run.ended">>;
  /** Resolves soon after the outcome, when its spans and notices have been sent: to a warning, if they could not be. */
  exported: Promise<string | undefined>;
  summarizeWork(): Promise<WorkSummary>;
  /** Whether it has begun to stop, whoever asked for that. */
  isSuspending(): boolean;
  /** For `graceMs`, which must be finite, running requests and calls may go on. So they may in a pool's hand-over. */
  suspend(why?: Interruption | { graceMs: number } | { handOverMs: number }): void;
}
