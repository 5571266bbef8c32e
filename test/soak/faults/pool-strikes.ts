import { MOVE_MS } from "../hosts/pool.ts";
import { until } from "../until.ts";
import { FAULTS } from "./faults.ts";

/** Five in a row with no finished call rightly suspend the run, and a busy computer may add some. */
const MAX_DEATHS_IN_A_ROW = 2;

/** Hits a pool's supervisors and machines, one fault at a time, and replaces or thaws a machine afterwards. */
export class PoolStrikes {
  /** Settles once the pool is whole again. */
  underWay;
  #site;
  #host;

  constructor(site, host) {
    this.#site = site;
    this.#host = host;
  }

  isReady(lookout) {
    return !this.underWay && lookout.deaths.values().every((count) => count < MAX_DEATHS_IN_A_ROW);
  }

  strike(kind, slice, lookout) {
    const machine = this.isReady(lookout) && this.#host.machines.having(lookout.supervisors.get(slice));
    if (!machine) return;
    this.underWay = this.#strike(kind, slice, machine, lookout).finally(() => {
      this.underWay = undefined;
    });
    return this.underWay;
  }

  async #strike(kind, slice, machine, lookout) {
    const { machines } = this.#host;
    const { hits, signal = "SIGKILL", withWorkers } = FAULTS[kind];
    const fault = { kind, slice };
    const hasMoved = () => until(() => lookout.isOver || !lookout.awaited.includes(fault), MOVE_MS);
    lookout.awaited.push(fault);
    lookout.struck.add(slice);
    if (hits === "supervisor") {
      const workers = withWorkers ? [...lookout.workers.values()].filter((each) => each.slice === slice) : [];
      this.#site.signal([lookout.supervisors.get(slice), ...workers.map(({ pid }) => pid)], "SIGSTOP", signal);
      return void (await hasMoved());
    }
    for (const [other, pid] of lookout.supervisors) if (machines.having(pid) === machine) lookout.struck.add(other);
    if (signal === "SIGSTOP") {
      machines.signal(machine, signal);
      await hasMoved();
      return machines.signal(machine, "SIGCONT");
    }
    if (hits === "machine") await machines.destroy(machine);
    else machines.stop(machine, signal);
    await Promise.all([machines.add(), hasMoved()]);
  }
}
