import { setTimeout as sleep } from "node:timers/promises";
import type { Assignment } from "../../../protocol/assignment.ts";
import type { JobMethods } from "../../../protocol/jobs.ts";
import type { Supervision } from "../../../protocol/supervision.ts";
import type { LaterParts, WorkerMethods } from "../../../protocol/worker-methods.ts";
import { messageOf } from "../../../system/errors.ts";
import { ChannelClosed, type Peer } from "../../../system/rpc.ts";
import type { AttemptContext, KeptWorker, Runtime, Worker } from "./runtime.ts";
import type { WorkerProcess } from "./worker-process.ts";
import type { WorkerSupply } from "./worker-supply.ts";

/** How long a worker that has answered may take to put its things away. */
const TIDY_MS = 2000;
/** How long one that is kept may take to stop its calls. */
const STOP_MS = 8000;
const ENTRIES_A_MESSAGE = 50;

/** Brood's own workers. */
export class OwnRuntime implements Runtime {
  readonly #supply: WorkerSupply;
  #started = 0;

  constructor(supply: WorkerSupply) {
    this.#supply = supply;
  }

  start({ assignment, supervision, fail }: AttemptContext): Worker {
    const worker = this.#supply.take();
    const { child, peer } = worker;
    const parts = laterPartsOf(assignment);
    // The first agent may be the only one. If it can delegate, it has a spare.
    let needsReplacing = ++this.#started > 1 && Object.values(parts).includes(true);
    worker.serves = {
      ...supervision,
      next: (size) => {
        // Not sooner, or the two would share the cores while this one is set up.
        if (needsReplacing) setImmediate(() => this.#supply.replace(parts));
        needsReplacing = false;
        return supervision.next(size);
      },
      processStarted: (command) => {
        child.own(command);
        return supervision.processStarted(command);
      },
    };
    const work = assign(peer, assignment);
    work.catch(async (error) => {
      fail({ cause: "crash", message: error instanceof ChannelClosed ? await child.describeExit() : messageOf(error) });
    });
    if (assignment.delegates.length > 0) this.#supply.planSpare(parts);
    return {
      pid: child.pid,
      interrupt: (spans) => peer.notify("interrupt", { spans }),
      jobs: jobsOf(peer),
      keep: (reports) => keep(worker, work, reports),
      dismiss: ({ finished }) => this.#supply.endings.track(this.#dismiss(worker, finished ? work : undefined)),
    };
  }

  close(): Promise<void> {
    return this.#supply.close();
  }

  async #dismiss(worker: WorkerProcess, work?: Promise<{ reusable: boolean }>): Promise<void> {
    const tidied =
      work && (await Promise.race([work.catch(() => undefined), sleep(TIDY_MS, undefined, { ref: false })]));
    worker.serves = {};
    if (!tidied?.reusable) return this.#supply.end(worker);
    await worker.child.clear();
    await this.#supply.giveBack(worker);
  }
}

/** A long conversation goes in parts, each of which is then let go. As one message it would be in memory four times. */
async function assign(peer: Peer<WorkerMethods>, assignment: Assignment) {
  const { conversation } = assignment;
  while (conversation.length > ENTRIES_A_MESSAGE)
    await peer.rpc("takeHistory", conversation.splice(0, ENTRIES_A_MESSAGE));
  return peer.rpc("work", assignment);
}

const laterPartsOf = ({ sandbox, extensions, mcpServers }: Assignment): LaterParts => ({
  sandbox: Boolean(sandbox),
  extensions: extensions.length > 0,
  mcp: Object.keys(mcpServers).length > 0,
});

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
