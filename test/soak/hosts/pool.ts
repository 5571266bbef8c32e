import { until } from "../until.ts";
import { Machines } from "./machines.ts";
import { eventsOf } from "./supervisors.ts";

const LEASE_MS = 3000;
/** The manual gives a frozen machine five leases to lose its run. The rest is for a busy computer. */
export const MOVE_MS = 10 * LEASE_MS;
const MACHINES = 2;

/** Sends a run to a pool of its own, on the soak's servers. Nobody resumes it: that is the pool's work. */
export class PoolHost {
  /** What a dead machine had not sent, the next one sends, also after the run's end. */
  spansLateMs = MOVE_MS;
  targets;
  machines;
  #plan;
  #site;
  #findings;
  #crew;
  #servers;

  constructor({ plan, site, findings }, crew, servers) {
    this.#plan = plan;
    this.#site = site;
    this.#findings = findings;
    this.#crew = crew;
    this.#servers = servers;
    this.targets = ["pool", ...(plan.isKeptAlive ? ["kept alive"] : [])];
  }

  async prepare(settings) {
    const { postgres, temporal } = this.#servers;
    const database = await postgres.createDatabase();
    const pool = { database, temporal: temporal.address, queue: database.split("/").at(-1), lease: `${LEASE_MS}ms` };
    this.#site.put("../.config/brood/config.yaml", JSON.stringify({ pool }));
    this.machines = new Machines(this.#site, { ...settings, pool }, this.#plan.isOrdinary);
  }

  /** `attend` gets all the run's starts as one. */
  async run(command, attend) {
    await Promise.all(Array.from({ length: MACHINES }, () => this.machines.add()));
    const sender = this.#site.brood(...command, "--pool", this.#plan.isKeptAlive ? "--keep-alive" : "--detach");
    await this.#findings.outputOf(sender, "sending the run", "lost steps");
    const follower = this.#site.brood("events", "--follow");
    this.#crew.startWaiting?.();
    const { stderr } = await attend({ onEvent: (take) => eventsOf(follower, take), exited: follower.exited });
    const last = follower.events().at(-1);
    const hasSucceeded = last?.type === "run.ended" && last.status === "succeeded";
    this.#findings.add("lost steps", !hasSucceeded && `the run did not succeed: ${stderr}${JSON.stringify(last)}`);
  }

  async close() {
    const { living } = this.machines;
    for (const { program } of living) {
      const hasEnded = (program.child.exitCode ?? program.child.signalCode) !== null;
      this.#findings.add("lost steps", hasEnded && `a machine ended by itself: ${program.output.stderr.slice(-500)}`);
    }
    await this.#expectOnly(living, "on a machine that has no run");
    for (const machine of living) this.machines.stop(machine, "SIGTERM");
    await this.#expectOnly([], "after the machines were stopped");
  }

  async #expectOnly(machines, when) {
    const others = () =>
      this.#site.processes().filter(({ pid }) => !machines.some(({ program }) => program.pid === pid));
    if (await until(() => others().length === 0, MOVE_MS)) return;
    this.#findings.add("orphans", ...others().map(({ pid, command }) => `${pid} ${command}, ${when}`));
  }
}
