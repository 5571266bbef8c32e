import ms from "ms";
import type { WorkerMethods } from "../../protocol/worker-methods.ts";
import { Countdown } from "../../system/countdown.ts";
import { ChannelClosed, type Peer } from "../../system/rpc.ts";
import { spawnWorker, type WorkerProcess } from "../engine/runtimes/worker-process.ts";

/** A worker that does one job before a run begins, so that a user's code never runs in the supervisor. */
export class HelperWorker {
  /** Whether it has died, or been given up. */
  isGone = false;
  readonly #worker: WorkerProcess;

  /** There is no run yet, so `mark` stands in for its id in the marks of the worker's processes. */
  constructor(mark: string, env: NodeJS.ProcessEnv) {
    this.#worker = spawnWorker(mark, env);
  }

  /** The worker has limits of its own. `limitMs` is for one that hangs. */
  async ask<Result>(limitMs: number, call: (peer: Peer<WorkerMethods>) => Promise<Result>): Promise<Result> {
    const { child, peer } = this.#worker;
    let isLate = false;
    const clock = new Countdown(limitMs, () => {
      isLate = true;
      peer.close();
    });
    try {
      return await call(peer);
    } catch (error) {
      if (!(error instanceof ChannelClosed)) throw error;
      this.isGone = true;
      throw new Error(isLate ? `The code did not finish in ${ms(limitMs)}.` : await child.describeExit());
    } finally {
      clock.stop();
    }
  }

  async end(): Promise<void> {
    this.#worker.peer.close();
    await this.#worker.child.end();
  }
}
