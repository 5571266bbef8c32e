import { fold } from "../../../state/fold.ts";
import { type ServiceContext, withJournal } from "../context.ts";
import type { StartRequest } from "../start-request.ts";

/** It decides which process takes the request, so it is needed before the start reads the other flags. */
export async function willKeepAlive(context: ServiceContext, request: StartRequest): Promise<boolean> {
  if (request.kind === "new" || request.flags.keepAlive !== undefined) return request.flags.keepAlive ?? false;
  return withJournal(context, request.run, (journal) => fold(journal.readRunEvents()).started.flags.keepAlive ?? false);
}
