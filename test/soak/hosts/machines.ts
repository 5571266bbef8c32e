import { rm } from "node:fs/promises";
import { join } from "node:path";
import { asOrdinaryUser, processesWith } from "../../support/program.ts";

const RUNS_EACH = "2";

/** A pool's machines: each a `brood pool work` with a home and a store of its own, which stand for its disk. */
export class Machines {
  #all = [];
  #site;
  #settings;
  #isOrdinary;

  constructor(site, settings, isOrdinary) {
    this.#site = site;
    this.#settings = settings;
    this.#isOrdinary = isOrdinary;
  }

  get living() {
    return this.#all.filter(({ isGone }) => !isGone);
  }

  async add() {
    const home = join(this.#site.folder, `machine-${this.#all.length + 1}`);
    this.#site.put(join(home, ".config/brood/config.yaml"), JSON.stringify(this.#settings));
    if (this.#isOrdinary) asOrdinaryUser(home);
    const env = { HOME: home, BROOD_HOME: join(home, "store"), MACHINE: home };
    const program = this.#site.broodIn(home, env, ["pool", "work", "--runs", RUNS_EACH]);
    this.#all.push({ home, program, processes: () => processesWith(`MACHINE=${home}`) });
    await program.printed(/is ready/);
  }

  having(pid) {
    return this.living.find((machine) => machine.processes().some((each) => each.pid === pid));
  }

  /** To all its processes. Twice, for one that began meanwhile. */
  signal(machine, name) {
    for (let times = 0; times < 2; times++)
      this.#site.signal(
        machine.processes().map(({ pid }) => pid),
        name,
      );
  }

  /** Every process and the disk are gone at once. */
  async destroy(machine) {
    machine.isGone = true;
    await this.#site.kill(machine.processes);
    await rm(machine.home, { recursive: true });
  }

  /** Signals only `pool work`, and leaves the rest to Brood. */
  stop(machine, name) {
    machine.isGone = true;
    machine.program.kill(name);
  }

  outputs() {
    return this.#all.map(({ home, program }) => ({ home, ...program.output }));
  }
}
