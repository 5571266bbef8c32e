import type { MergeRequest } from "../../protocol/changes.ts";
import type { Command, ControlMethods } from "../../protocol/control.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { Pool } from "../pool/pool.ts";
import { storeFolder } from "../settings/paths.ts";
import { findPool } from "../settings/pool.ts";
import type { Invocation } from "../settings/sources.ts";
import { LocalStore } from "../store/local-store.ts";
import type { Stop } from "../store/stop-marks.ts";
import type { OwnSupervisor, RunStore, StoredRun } from "../store/store.ts";

/** This machine's runs and the pool's, as one store. The pool is not reached for a run that is here. */
export class Stores implements RunStore {
  readonly local: LocalStore;
  readonly #invocation: Invocation;
  #pool?: Promise<Pool | undefined>;

  constructor(invocation: Invocation) {
    this.local = new LocalStore(storeFolder(invocation.env));
    this.#invocation = invocation;
  }

  /** The person's own `--config`, or a program's settings. */
  get flags() {
    return this.#invocation.flags;
  }

  /** Undefined when none is set. A failure is not kept, since a server may come back. */
  findPool(): Promise<Pool | undefined> {
    this.#pool ??= findPool(this.#invocation).then(
      async (settings) => settings && (await import("../pool/pool.ts")).openPool(settings, this.#invocation.env),
    );
    this.#pool.catch(() => {
      this.#pool = undefined;
    });
    return this.#pool;
  }

  async needPool(): Promise<Pool> {
    const pool = await this.findPool();
    if (pool) return pool;
    throw new UsageError(
      "No pool is set. Put `pool` in your settings; a project's needs `brood trust`. To try one on this machine: brood pool up",
    );
  }

  async list(project?: string) {
    const there = await this.listPool(project);
    return this.withLocal(there, project);
  }

  /** `missing` says why the pool's runs are not among them. */
  listReachable(project?: string): Promise<{ runs: StoredRun[]; missing?: string }> {
    return this.listPool(project).then(
      async (there) => ({ runs: await this.withLocal(there, project) }),
      async (error) => ({ runs: await this.local.list(project), missing: messageOf(error) }),
    );
  }

  async listPool(project?: string): Promise<StoredRun[]> {
    return (await (await this.findPool())?.store.list(project)) ?? [];
  }

  async withLocal(there: StoredRun[], project?: string): Promise<StoredRun[]> {
    const here = await this.local.list(project);
    if (there.length === 0) return here;
    // A copy that was imported here stands in front of the pool's, whichever project it is of.
    const ids = new Set((project ? await this.local.list() : here).map(({ id }) => id));
    return [...here, ...there.filter(({ id }) => !ids.has(id))].sort((a, b) => b.startedAt - a.startedAt);
  }

  create(project: string, id?: string) {
    return this.local.create(project, id);
  }

  async acquire(id: string) {
    return (await this.#of(id)).acquire(id);
  }

  async lock(id: string) {
    return (await this.#of(id)).lock(id);
  }

  async open(id: string, supervisor?: OwnSupervisor) {
    return (await this.#of(id)).open(id, supervisor);
  }

  async send(id: string, command: Command) {
    return (await this.#of(id)).send(id, command);
  }

  async merge(id: string, request: MergeRequest) {
    return (await this.#of(id)).merge(id, request);
  }

  async stampOf(id: string) {
    return (await this.#of(id)).stampOf(id);
  }

  async pathsOf(id: string) {
    return (await this.#of(id)).pathsOf(id);
  }

  async filesOf(id: string) {
    return (await this.#of(id)).filesOf(id);
  }

  async remove(id: string) {
    return (await this.#of(id)).remove(id);
  }

  // The rest is about processes on this machine, of which a pool's run has none.

  serve(id: string, methods: ControlMethods) {
    return this.local.serve(id, methods);
  }

  async wasLeftServing(id: string) {
    return this.local.has(id) && this.local.wasLeftServing(id);
  }

  async setWatchdog(id: string, pid: number | undefined) {
    if (this.local.has(id)) await this.local.setWatchdog(id, pid);
  }

  async watchdogOf(id: string) {
    return this.local.has(id) ? this.local.watchdogOf(id) : undefined;
  }

  leaveStop(id: string, stop: Stop) {
    return this.local.leaveStop(id, stop);
  }

  dropStop(id: string, stop?: Stop) {
    return this.local.dropStop(id, stop);
  }

  async stopOf(id: string) {
    return this.local.has(id) ? this.local.stopOf(id) : undefined;
  }

  async #of(id: string): Promise<Omit<RunStore, OnThisMachine>> {
    return (this.local.has(id) ? undefined : (await this.findPool())?.store) ?? this.local;
  }
}

type OnThisMachine =
  "create" | "serve" | "wasLeftServing" | "setWatchdog" | "watchdogOf" | "leaveStop" | "dropStop" | "stopOf";
