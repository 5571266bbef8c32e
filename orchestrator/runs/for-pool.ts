import { UsageError } from "../../system/errors.ts";
import type { NewRun, Resume, StartRequest } from "./start-request.ts";
import type { Stores } from "./stores.ts";

/** The request, if it is the pool's to start. A run stays where it began. */
export async function forPool(stores: Stores, request: StartRequest): Promise<NewRun | Resume | undefined> {
  if (request.kind === "new") return request.pool ? request : undefined;
  if (request.kind === "resume" && !stores.local.has(request.run) && (await stores.findPool())) return request;
  if (!request.pool) return undefined;
  const refusal =
    request.kind === "fork"
      ? "A fork works on this machine, in your files."
      : `Run ${request.run} is this machine's, and cannot move to the pool.`;
  throw new UsageError(`${refusal} Leave out --pool, or send a new run: brood run "TASK" --pool`);
}
