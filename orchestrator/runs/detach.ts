import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { nodeCommand } from "../../system/child.ts";
import { messageOf, StoreError, UsageError } from "../../system/errors.ts";
import type { ServiceContext } from "./context.ts";
import { willKeepAlive } from "./keep-alive/flag.ts";
import type { SupervisedRun } from "./run-view.ts";
import { Overtaken, RunHeld, type StartRequest } from "./start-request.ts";

const BEAT_MS = 1000;

export type Detached = { run: string; warnings: string[] };
/** What a detached process says of its start, to the process that started it. */
type Reply = Detached | { error: string; name?: string };

/** Hands a start to a supervisor of its own, or to a watchdog that starts one. */
export async function detachRun(context: ServiceContext, request: StartRequest): Promise<Detached> {
  const command = (await willKeepAlive(context, request)) ? "watchdog" : "supervise";
  const { child, started } = handOver(command, request, { env: context.env });
  return started.finally(() => {
    child.unref();
    child.channel?.unref();
  });
}

/** The process gets a session of its own, which no terminal's signals reach. */
export function handOver(
  command: "supervise" | "watchdog",
  request: StartRequest,
  options: { env: NodeJS.ProcessEnv; cwd?: string },
): { child: ChildProcess; started: Promise<Detached> } {
  const [node = "", ...args] = nodeCommand("brood.js");
  // The run that is forked may be in a pool which only that file names.
  const config = request.kind === "fork" && request.flags.config ? ["--config", request.flags.config] : [];
  // It holds none of the caller's streams, or `$(brood run --detach …)` would wait for the whole run.
  const child = spawn(node, [...args, command, ...config], {
    ...options,
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const started = new Promise<Detached>((resolve, reject) => {
    child.on("error", reject).on("message", (said: Reply | object) => {
      if ("run" in said) resolve(said);
      if (!("error" in said)) return;
      const kind = [UsageError, StoreError, Overtaken, RunHeld].find((each) => new each().name === said.name);
      reject(new (kind ?? Error)(said.error));
    });
    child.once("close", (status, signal) => {
      reject(
        new Error(`The supervisor ended (${signal ?? status}) as it started. Run it in the foreground to see why.`),
      );
    });
    child.send(request, () => {}); // If that fails, its end says more.
  });
  return { child, started };
}

/** The far side of `handOver`: takes the request, and says how its start went. Resolves to undefined if that failed. */
export async function accept<Started extends Detached>(
  start: (request: StartRequest) => Promise<Started>,
): Promise<Started | undefined> {
  if (!process.send) throw new UsageError("Only Brood itself starts this command. Use brood run --detach.");
  const [request] = (await once(process, "message")) as [StartRequest];
  const started = await start(request).catch((error) => tellParent({ error: messageOf(error), name: error?.name }));
  if (started) await tellParent({ run: started.run, warnings: started.warnings });
  return started;
}

/** Resolves to the run, if that has begun. */
export async function acceptDetached(
  start: (request: StartRequest) => Promise<SupervisedRun>,
): Promise<SupervisedRun | undefined> {
  const started = await accept(async (request) => {
    if (request.watchdog) setInterval(tellParent, BEAT_MS, {}).unref();
    // A person can reach a detached run from any terminal.
    const supervised = await start({ ...request, interactive: true });
    const warnings = [...supervised.view.read({ after: supervised.after })].filter((event) => event.type === "warning");
    return { supervised, run: supervised.id, warnings: warnings.map(({ message }) => message) };
  });
  return started?.supervised;
}

/** A parent that has gone is no reason to stop, so a failure to send is ignored. */
export function tellParent(message: object): Promise<undefined> {
  return new Promise((resolve) => process.send?.(message, () => resolve(undefined)));
}
