import type { MachineOptions } from "../../pool/machine.ts";
import type { Pool } from "../../pool/pool.ts";
import type { ServiceContext } from "../context.ts";
import type { NewRun, Resume } from "../start-request.ts";
import type { NewSchedule } from "./schedule.ts";

export type { ScheduleListing } from "../../pool/schedules/list.ts";
export type { PoolRun, PoolStatus } from "../../pool/status.ts";

/** The part of the service that only a pool has. */
export class PoolService {
  readonly #context: ServiceContext;
  readonly #pool: Pool;
  readonly #cwd: string;

  constructor(context: ServiceContext, pool: Pool, cwd: string) {
    this.#context = context;
    this.#pool = pool;
    this.#cwd = cwd;
  }

  /** Resolves once the start is queued. */
  async send(request: NewRun | Resume, signal?: AbortSignal) {
    return (await import("./send.ts")).sendStart(this.#context, this.#pool, request, this.#cwd, signal);
  }

  /** The same, to be followed until the run has stopped. */
  async start(request: NewRun | Resume, signal?: AbortSignal) {
    const { followStart } = await import("./follow.ts");
    return followStart(this.#context, await this.send(request, signal));
  }

  /** Takes the pool's runs on this machine, until `stop` aborts. */
  async work(options: MachineOptions): Promise<void> {
    return (await import("../../pool/machine.ts")).runMachine(this.#pool, options);
  }

  /** The machines, their runs, and what is queued. It needs only the database. */
  async status() {
    return (await import("../../pool/status.ts")).readStatus(this.#pool);
  }

  async addSchedule(request: NewSchedule) {
    return (await import("./schedule.ts")).addSchedule(this.#pool, request);
  }

  async listSchedules() {
    return (await import("../../pool/schedules/list.ts")).listSchedules(this.#pool);
  }

  async removeSchedule(name: string) {
    return (await import("../../pool/schedules/change.ts")).deleteSchedule(this.#pool, name);
  }
}
