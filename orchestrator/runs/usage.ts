import { UsageError } from "../../system/errors.ts";
import type { StoredRun } from "../store/store.ts";
import type { ServiceContext } from "./context.ts";

export interface UsageRequest {
  by: string;
}

export async function sumUsage(_context: ServiceContext, _runs: StoredRun[], _request: UsageRequest): Promise<never> {
  throw new UsageError("Usage cannot be added up yet.");
}
