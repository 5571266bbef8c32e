import { UsageError } from "../../system/errors.ts";
import type { ServiceContext } from "./context.ts";

export async function pruneBranches(_context: ServiceContext, _cwd: string): Promise<never> {
  throw new UsageError("Branches cannot be pruned yet.");
}
