import manifest from "../../package.json" with { type: "json" };
import { UsageError } from "../../system/errors.ts";

type Peer = keyof typeof manifest.peerDependencies;

const FOR_CLIENTS: Peer[] = ["pg", "@temporalio/client"];
const FOR_MACHINES: Peer[] = [...FOR_CLIENTS, "@temporalio/worker", "@temporalio/activity"];

export const loadPg = () => import("pg").catch(explain(FOR_CLIENTS));

export const loadTemporalClient = () => import("@temporalio/client").catch(explain(FOR_CLIENTS));

/** Names all that a machine needs at once, so that one install is enough. It loads none of them. */
export function checkMachinePackages(): void {
  try {
    for (const name of FOR_MACHINES) import.meta.resolve(name);
  } catch (error) {
    explain(FOR_MACHINES)(error as NodeJS.ErrnoException);
  }
}

export async function loadTemporalWorker() {
  const [worker, activity] = await Promise.all([import("@temporalio/worker"), import("@temporalio/activity")]).catch(
    explain(FOR_MACHINES),
  );
  return { ...worker, Context: activity.Context };
}

function explain(peers: Peer[]) {
  return (error: NodeJS.ErrnoException): never => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    const missing = peers.find((name) => error.message.includes(`'${name}'`)) ?? peers.join(" or ");
    const wanted = peers.map((name) => `'${name}@${manifest.peerDependencies[name]}'`).join(" ");
    throw new UsageError(
      `A pool needs the package ${missing}, which is not installed. Install it beside Brood: npm install --global ${wanted}\n` +
        "Leave out --global if Brood is a dependency of your project.",
    );
  };
}
