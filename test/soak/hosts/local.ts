import { until } from "../until.ts";
import { detached, inForeground, keptAlive } from "./supervisors.ts";

const TIDY_MS = 10_000;

/** Takes a run to its end on this machine. After a kill the soak resumes it, unless it has a watchdog. */
export class LocalHost {
  spansLateMs = 0;
  targets;
  #site;
  #findings;
  #crew;
  #isKeptAlive;

  constructor({ plan, site, findings }, crew) {
    this.#site = site;
    this.#findings = findings;
    this.#crew = crew;
    this.#isKeptAlive = plan.isKeptAlive;
    this.targets = ["local", plan.isKeptAlive ? "kept alive" : "resumed by hand"];
  }

  /** `attend` gets each start in turn, and resolves to its exit. */
  async run(command, attend) {
    this.#crew.begin?.();
    const running = this.#isKeptAlive ? this.#leaveToWatchdog(command, attend) : this.#resume(command, attend);
    const exit = await running.finally(() => this.#crew.end?.());
    // A detached supervisor sends spans after its last event.
    await this.#expectNoProcess("after the run", this.#isKeptAlive || this.#crew.isInteractive ? TIDY_MS : 0);
    this.#findings.add("lost steps", exit.status !== 0 && `the run did not succeed: ${exit.stderr.slice(-500)}`);
  }

  #brood = (...args) => this.#site.brood(...args);

  async #leaveToWatchdog(command, attend) {
    const nextStart = await keptAlive(this.#brood, command);
    this.#crew.startWaiting?.();
    for (;;) {
      const exit = await attend(nextStart());
      if (!exit.isResumed) return exit;
    }
  }

  async #resume(command, attend) {
    const unanswered = new Set();
    let after = 0;
    for (let args = command; ; args = ["resume"]) {
      const program = this.#crew.isInteractive
        ? await detached(this.#brood, args, after, unanswered)
        : inForeground(this.#brood, args);
      program.onEvent(({ seq }) => {
        after = seq;
      });
      const exit = await attend(program);
      if (!exit.killedBy) return exit;
      // A worker that was frozen or killed just then cannot tidy up. That is left to the resume.
      if (exit.killedBy !== "supervisor and workers killed" && !exit.hasStruckWorker)
        await this.#expectNoProcess(`after: ${exit.killedBy}`, TIDY_MS);
      this.#crew.lookAfter?.(exit.killedBy);
    }
  }

  async #expectNoProcess(when, withinMs) {
    if (await until(() => this.#site.processes().length === 0, withinMs)) return;
    this.#findings.add("orphans", ...this.#site.processes().map(({ pid, command }) => `${pid} ${command}, ${when}`));
  }
}
