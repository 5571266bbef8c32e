import { spawn } from "node:child_process";
import { once } from "node:events";
import { nodeCommand } from "../../system/child.ts";
import { messageOf, StoreError, UsageError } from "../../system/errors.ts";
import type { ServiceContext } from "./context.ts";
import type { SupervisedRun } from "./run-view.ts";
import type { StartRequest } from "./start-request.ts";

type Detached = { run: string; warnings: string[] };
/** All that a detached supervisor says to the process that started it. */
type Reply = Detached | { error: string; name?: string };

/** Hands a start to `brood supervise` in a session of its own, which no terminal's signals reach. */
export async function detachRun({ env }: ServiceContext, request: StartRequest): Promise<Detached> {
  const [node = "", ...args] = nodeCommand("brood.js");
  // It holds none of the caller's streams, or `$(brood run --detach …)` would wait for the whole run.
  const supervisor = spawn(node, [...args, "supervise"], {
    env,
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const reply = await new Promise<Reply>((resolve, reject) => {
    supervisor.once("message", resolve).on("error", reject);
    supervisor.once("close", (status, signal) => {
      reject(new Error(`The supervisor ended (${signal ?? status}) as it started. Run without --detach to see why.`));
    });
    supervisor.send(request);
  });
  supervisor.unref();
  supervisor.channel?.unref();
  if ("run" in reply) return reply;
  throw new ([UsageError, StoreError].find((kind) => new kind().name === reply.name) ?? Error)(reply.error);
}

/** The far side: takes the request, and says how its start went. Resolves to the run, if that has begun. */
export async function acceptDetached(
  start: (request: StartRequest) => Promise<SupervisedRun>,
): Promise<SupervisedRun | undefined> {
  if (!process.send) throw new UsageError("Only Brood itself starts this command. Use brood run --detach.");
  const [request] = (await once(process, "message")) as [StartRequest];
  // A person can reach a detached run from any terminal.
  const run = await start({ ...request, interactive: true }).catch((error) =>
    reply({ error: messageOf(error), name: error?.name }),
  );
  if (!run) return undefined;
  const warnings = [...run.view.read({ after: run.after })].filter((event) => event.type === "warning");
  await reply({ run: run.id, warnings: warnings.map(({ message }) => message) });
  return run;
}

/** A parent that has gone is no reason to stop, so a failure to send is ignored. */
function reply(message: Reply): Promise<undefined> {
  return new Promise((resolve) => process.send?.(message, () => resolve(undefined)));
}
