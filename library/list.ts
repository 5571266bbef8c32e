import { listingAsJson } from "../orchestrator/runs/list.ts";
import { UsageError } from "../system/errors.ts";
import { checkOptions } from "./options.ts";
import type { ListedRun, ListOptions } from "./run.ts";
import { openService } from "./service.ts";

export async function list(options: ListOptions): Promise<ListedRun[]> {
  checkOptions("list", options);
  const { limit, here, settings } = options;
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 0))
    throw new UsageError('list(): "limit" must be a whole number.');
  const runs = openService(settings);
  return (await runs.list((await runs.stored({ here })).slice(0, limit))).map(listingAsJson);
}
