import { existsSync, rmSync, statSync } from "node:fs";
import type { MergeRequest } from "../../protocol/changes.ts";
import type { Command, ControlMethods } from "../../protocol/control.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { removeFolder } from "../../system/remove-folder.ts";
import { createRunFolder, listRunFolders, pathsOf, type RunFolder } from "./folders.ts";
import { takeLock } from "./lock.ts";
import { openView } from "./open-view.ts";
import { RunWriter } from "./run-writer.ts";
import { hasSocket, sendControl, sendMerge, serveControl } from "./socket.ts";
import { clearStops, findStop, markStop, type Stop } from "./stop-marks.ts";
import { NoSuchRun, type OwnSupervisor, type RunStore } from "./store.ts";
import { findWatchdog, markWatchdog } from "./watchdog-mark.ts";
import { watermarkPath } from "./watermark.ts";

/** The store on this machine: a folder for each run, with its journal, its lock and its supervisor's socket. */
export class LocalStore implements RunStore {
  readonly #root: string;
  /** As last listed. Opening each of a thousand runs would otherwise list them all each time. */
  #folders = new Map<string, RunFolder>();

  constructor(root: string) {
    this.#root = root;
  }

  async list(project?: string) {
    return this.#list(project).map(({ id, startedAt }) => ({ id, startedAt }));
  }

  has(id: string): boolean {
    return this.#look(id) !== undefined;
  }

  async create(project: string, id?: string) {
    let run: RunFolder | undefined;
    try {
      run = createRunFolder(this.#root, project, id);
      this.#folders.set(run.id, run);
      return RunWriter.create(run);
    } catch (error) {
      if (run) rmSync(run.folder, { recursive: true, force: true });
      throw new UsageError(
        `Runs cannot be stored in ${this.#root}: ${messageOf(error)}. Make room there, or set BROOD_HOME to another folder.`,
      );
    }
  }

  async acquire(id: string) {
    return RunWriter.open(this.#find(id));
  }

  async lock(id: string) {
    return takeLock(this.#find(id).folder);
  }

  async open(id: string, supervisor?: OwnSupervisor) {
    return openView(this.#find(id), supervisor);
  }

  async serve(id: string, methods: ControlMethods) {
    return serveControl(this.#find(id).folder, methods);
  }

  async send(id: string, command: Command) {
    return sendControl(this.#find(id), command);
  }

  async merge(id: string, request: MergeRequest) {
    return sendMerge(this.#find(id), request);
  }

  async wasLeftServing(id: string) {
    return hasSocket(this.#find(id).folder);
  }

  async setWatchdog(id: string, pid: number | undefined) {
    markWatchdog(this.#find(id).folder, pid);
  }

  async watchdogOf(id: string) {
    return findWatchdog(this.#find(id).folder);
  }

  async leaveStop(id: string, stop: Stop) {
    markStop(this.#find(id).folder, stop);
  }

  async dropStop(id: string, stop?: Stop) {
    clearStops(this.#find(id).folder, stop);
  }

  async stopOf(id: string) {
    return findStop(this.#find(id).folder);
  }

  async stampOf(id: string) {
    const run = this.#folders.get(id) ?? this.#find(id);
    const files = [watermarkPath(run.folder), pathsOf(run).notices, pathsOf(run).setbacks];
    return files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs).join();
  }

  async pathsOf(id: string) {
    return pathsOf(this.#find(id));
  }

  filesOf(id: string) {
    return this.pathsOf(id);
  }

  async remove(id: string) {
    await removeFolder(this.#find(id).folder);
  }

  #list(project?: string): RunFolder[] {
    const runs = listRunFolders(this.#root, project);
    this.#folders = new Map(runs.map((run) => [run.id, run]));
    return runs;
  }

  #look(id: string): RunFolder | undefined {
    const known = this.#folders.get(id);
    return known && existsSync(known.folder) ? known : this.#list().find((each) => each.id === id);
  }

  #find(id: string): RunFolder {
    const run = this.#look(id);
    if (!run) throw new NoSuchRun(id);
    return run;
  }
}
