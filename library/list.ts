import { listingAsJson } from "../orchestrator/runs/list.ts";
import { UsageError } from "../system/errors.ts";
import { checkOptions } from "./options.ts";
import type { ListedRun, ListOptions } from "./run.ts";
import { openService } from "./service.ts";

export async function list(options: ListOptions): Promise<ListedRun[]> {
  checkOptions("list", options);
  const { limit } = options;
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 0))
    throw new UsageError('list(): "limit" must be a whole number.');
  return (await openService().list(options)).map(listingAsJson);
}
