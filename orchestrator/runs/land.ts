import { UsageError } from "../../system/errors.ts";
import type { ServiceContext } from "./context.ts";

export interface LandRequest {
  branch: string;
  agent?: string;
  verify?: string;
}

export async function landRun(_context: ServiceContext, _id: string, _request: LandRequest): Promise<never> {
  throw new UsageError("Work cannot be committed to a branch yet.");
}
