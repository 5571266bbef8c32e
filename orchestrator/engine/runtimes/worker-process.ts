import { Duplex, PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";
import type { Supervision } from "../../../protocol/supervision.ts";
import type { WorkerMethods } from "../../../protocol/worker-methods.ts";
import { Child } from "../../../system/child.ts";
import { dispatch, Peer } from "../../../system/rpc.ts";

const WORKER_SCRIPT = fileURLToPath(new URL("worker.js", import.meta.url));
/**
 * A worker mostly waits, so it keeps a small heap and optimizes only its hottest code. As arguments, these flags do
 * not reach its commands.
 */
const V8_FLAGS = ["--max-semi-space-size=2", "--no-maglev", "--invocation-count-for-turbofan=30000"];
/** Has glibc give back what Node's start has freed, a fifth of a waiting worker. The worker unsets what its arguments name. */
const OWN_ENV = { MALLOC_TRIM_THRESHOLD_: "131072" };

export interface WorkerProcess {
  child: Child;
  peer: Peer<WorkerMethods>;
  /** Whom its calls go to. Between two agents, nobody. */
  serves: Partial<Supervision>;
}

export function spawnWorker(run: string, env: NodeJS.ProcessEnv, nodeFlags: string[] = []): WorkerProcess {
  const added = Object.keys(OWN_ENV).filter((name) => !(name in env));
  // The channel is descriptor 3, because any library may print to standard output.
  const child = new Child(run, [process.execPath, ...V8_FLAGS, ...nodeFlags, WORKER_SCRIPT, ...added], {
    env: { ...OWN_ENV, ...env },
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
