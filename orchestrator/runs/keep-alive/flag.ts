import { readOutline, type ServiceContext } from "../context.ts";
import type { StartRequest } from "../start-request.ts";

/** It decides which process takes the request, so it is needed before the start reads the other flags. */
export async function willKeepAlive(context: ServiceContext, request: StartRequest): Promise<boolean> {
  if (request.kind === "new" || request.flags.keepAlive !== undefined) return request.flags.keepAlive ?? false;
  return (await readOutline(context, request.run)).started.flags.keepAlive ?? false;
}
