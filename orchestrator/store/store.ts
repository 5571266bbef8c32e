import type { MergeRequest } from "../../protocol/changes.ts";
import type { Command, ControlMethods } from "../../protocol/control.ts";
import type { Event } from "../../protocol/events.ts";
import type { EventSource } from "../../state/event-source.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import { UsageError } from "../../system/errors.ts";
import type { RunPaths } from "./folders.ts";
import type { RunWriter } from "./run-writer.ts";
import type { Stop } from "./stop-marks.ts";

/**
 * Where runs are kept, and the way to a live one's supervisor. A run is named by its id alone, and every method may
 * wait, so that a store can be on another machine. Once a run is open, its journal is a local file.
 */
export interface RunStore {
  /** Newest first: the runs of one project folder, or all. */
  list(project?: string): Promise<StoredRun[]>;
  /** A new run, which its caller holds. It gets `id` unless another has that. */
  create(project: string, id?: string): Promise<RunWriter>;
  /** Makes the caller the run's one writer. Resolves to undefined when someone else is. */
  acquire(id: string): Promise<RunWriter | undefined>;
  /** As `acquire`, for a run whose journal is of no use. Resolves to the function that releases it. */
  lock(id: string): Promise<(() => void) | undefined>;
  open(id: string, supervisor?: OwnSupervisor): Promise<JournalView>;
  /** Takes commands for a run that the caller holds. Resolves to the function that stops that. */
  serve(id: string, methods: ControlMethods): Promise<() => void>;
  /** Resolves to false when no supervisor serves the run. */
  send(id: string, command: Command): Promise<boolean>;
  /** Has the run's supervisor merge. Resolves to null when there is none that can. */
  merge(id: string, request: MergeRequest): ReturnType<ControlMethods["merge"]>;
  /** Whether a supervisor began to serve the run and never stopped: it is live, or may have left processes. */
  wasLeftServing(id: string): Promise<boolean>;
  /** For a run that the caller holds: makes this process its one watchdog, or with none, dismisses that. */
  setWatchdog(id: string, pid: number | undefined): Promise<void>;
  /** Its pid, while it lives. */
  watchdogOf(id: string): Promise<number | undefined>;
  /** Keeps a person's stop for the run's watchdog, until it is dropped. Neither needs the run to be held. */
  leaveStop(id: string, stop: Stop): Promise<void>;
  /** That one, or any. */
  dropStop(id: string, stop?: Stop): Promise<void>;
  stopOf(id: string): Promise<Stop | undefined>;
  /** Changes whenever the run is written to, or a notice of it is sent. It opens nothing. */
  stampOf(id: string): Promise<string>;
  pathsOf(id: string): Promise<RunPaths>;
  /** The same, once its checkpoints and long outputs are there. */
  filesOf(id: string): Promise<RunPaths>;
  /** Deletes a run that the caller holds. */
  remove(id: string): Promise<void>;
}

export class NoSuchRun extends UsageError {
  constructor(reference: string) {
    super(`There is no run "${reference}". \`brood ls\` lists the runs.`);
  }
}

export interface StoredRun {
  id: string;
  /** In epoch milliseconds. */
  startedAt: number;
  /** Only for a pool's run: what is known without its journal. */
  pool?: {
    name?: string;
    project: string;
    /** Changes as that of `stampOf` does. */
    stamp: string;
    /** Whether it may have a setback, or a notice that did not arrive. */
    mayBeUndelivered: boolean;
    /** A run that has finished or not yet begun, with no agent. That spares a list the copy of its journal. */
    glance(): Promise<RunSnapshot | undefined>;
  };
}

export interface JournalView extends EventSource {
  hasWatchdog(): boolean;
  /** The few events that belong to no agent. */
  readRunEvents(): Iterable<Event>;
  /** All events, less most of those that have these types. */
  skim(unneeded: Event["type"][]): Iterable<Event>;
  close(): void;
}

/** A supervisor in this process, which a view can ask directly. */
export interface OwnSupervisor extends Pick<ControlMethods, "liveOutput"> {
  over: AbortSignal;
  /** Resolves when more events have been written, or when it is over. */
  changed(signal?: AbortSignal): Promise<void>;
}
