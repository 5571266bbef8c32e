import { Duplex, PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { JobMethods } from "../../../protocol/jobs.ts";
import type { Supervision } from "../../../protocol/supervision.ts";
import type { WorkerMethods } from "../../../protocol/worker-methods.ts";
import { Child } from "../../../system/child.ts";
import { messageOf } from "../../../system/errors.ts";
import { ChannelClosed, dispatch, Peer } from "../../../system/rpc.ts";
import type { Settings } from "../../settings/settings.ts";
import type { AttemptContext, KeptWorker, Runtime, Worker } from "./runtime.ts";

const WORKER_SCRIPT = fileURLToPath(new URL("worker.js", import.meta.url));
/**
 * A worker mostly waits, so it keeps a small heap and optimizes only its hottest code. As arguments, these flags do
 * not reach its commands.
 */
const V8_FLAGS = ["--max-semi-space-size=2", "--no-maglev"];
/** Children come in bursts, whose own starts a spare would only slow down. */
const SPARE_DELAY_MS = 2000;
/** How long a worker that has answered may take to put its things away. */
const TIDY_MS = 2000;
/** How long one that is kept may take to stop its calls. */
const STOP_MS = 8000;
/** How long workers wait for the next agent. One always does. */
const IDLE_MS = 30_000;

interface WorkerProcess {
  child: Child;
  peer: Peer<WorkerMethods>;
  /** Whom its calls go to. Between two agents, nobody. */
  serves: Partial<Supervision>;
}

/** Brood's own workers. Starting Node is most of a hand-off, so one is started ahead of need and each is used again. */
export class OwnRuntime implements Runtime {
  readonly #run: string;
  readonly #settings: Settings;
  readonly #idle: WorkerProcess[] = [];
  readonly #ending = new Set<Promise<void>>();
  readonly #trim = setInterval(() => this.#endIdle(1), IDLE_MS).unref();
  #spareTimer?: NodeJS.Timeout;
  #closed = false;

  constructor(run: string, settings: Settings) {
    this.#run = run;
    this.#settings = settings;
  }

  start({ assignment, supervision, fail }: AttemptContext): Worker {
    const worker = this.#idle.pop() ?? this.#spawn();
    const { child, peer } = worker;
    worker.serves = {
      ...supervision,
      processStarted: (command) => {
        child.own(command);
        return supervision.processStarted(command);
      },
    };
    const work = peer.rpc("work", assignment);
    work.catch(async (error) => {
      fail({ cause: "crash", message: error instanceof ChannelClosed ? await child.describeExit() : messageOf(error) });
    });
    if (assignment.delegates.length > 0) this.#planSpare();
    return {
      pid: child.pid,
      interrupt: (spans) => peer.notify("interrupt", { spans }),
      jobs: jobsOf(peer),
      keep: (reports) => keep(worker, work, reports),
      dismiss: ({ finished }) => this.#track(this.#dismiss(worker, finished ? work : undefined)),
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#trim);
    clearTimeout(this.#spareTimer);
    this.#endIdle(0);
    await Promise.all(this.#ending);
  }

  async #dismiss(worker: WorkerProcess, work?: Promise<{ reusable: boolean }>): Promise<void> {
    const tidied =
      work && (await Promise.race([work.catch(() => undefined), sleep(TIDY_MS, undefined, { ref: false })]));
    worker.serves = {};
    if (tidied?.reusable) {
      await worker.child.clear();
      const isWanted = !this.#closed && this.#idle.length <= this.#settings.limits.concurrency;
      if (isWanted && worker.peer.isOpen) return void this.#idle.push(worker);
    }
    worker.peer.close();
    await worker.child.end();
  }

  /** The first agent's spare starts beside it. Later ones wait until no agent has started for a while. */
  #planSpare(): void {
    const delayMs = this.#spareTimer ? SPARE_DELAY_MS : 0;
    clearTimeout(this.#spareTimer);
    this.#spareTimer = setTimeout(() => this.#idle.length === 0 && this.#idle.push(this.#spawn()), delayMs);
  }

  #spawn(): WorkerProcess {
    const worker = spawnWorker(this.#run, this.#settings.toolEnv);
    void worker.peer.closed.then(() => {
      if (!this.#idle.includes(worker)) return;
      this.#idle.splice(this.#idle.indexOf(worker), 1);
      this.#track(this.#dismiss(worker));
    });
    return worker;
  }

  /** Ends the longest idle, down to `keep`. */
  #endIdle(keep: number): void {
    for (const { child } of this.#idle.splice(0, this.#idle.length - keep)) this.#track(child.kill());
  }

  #track(ending: Promise<void>): Promise<void> {
    this.#ending.add(ending);
    return ending.finally(() => this.#ending.delete(ending));
  }
}

const jobsOf = (peer: Peer<WorkerMethods>): JobMethods => ({
  waitForJob: (request) => peer.rpc("waitForJob", request),
  readJob: (request) => peer.rpc("readJob", request),
  killJob: (request) => peer.rpc("killJob", request),
});

function keep(worker: WorkerProcess, work: Promise<unknown>, reports: Partial<Supervision>): KeptWorker {
  const { child, peer } = worker;
  worker.serves = {
    ...reports,
    next: async () => ({ kind: "stop" }),
    processStarted: async (command) => child.own(command),
  };
  const end = () => {
    peer.close();
    return child.end();
  };
  const stopped = Promise.race([Promise.allSettled([work]), sleep(STOP_MS, undefined, { ref: false })]);
  return { isIdle: stopped.then((settled) => (settled ? undefined : end())), closed: peer.closed, end };
}

export function spawnWorker(run: string, env: NodeJS.ProcessEnv): WorkerProcess {
  // The channel is descriptor 3, because any library may print to standard output.
  const child = new Child(run, [process.execPath, ...V8_FLAGS, WORKER_SCRIPT], {
    env,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  const channel = child.process.stdio?.[3];
  const worker: WorkerProcess = {
    child,
    serves: {},
    peer: new Peer(channel instanceof Duplex ? channel : new PassThrough().destroy(), (method, params) =>
      dispatch(worker.serves, method, params),
    ),
  };
  return worker;
}
