import { findPool } from "../../orchestrator/settings/pool.ts";
import type { Invocation } from "../../orchestrator/settings/sources.ts";
import { messageOf } from "../../system/errors.ts";
import { type Check, ok, problem, warn } from "./check.ts";

const CHECKS = { ok, warning: warn, fault: problem };

/** Nothing when no pool is set. */
export async function checkPool(invocation: Invocation): Promise<Check[]> {
  try {
    const settings = await findPool(invocation);
    if (!settings) return [];
    const setUp = await import("../../orchestrator/runs/pool/set-up.ts");
    const { packages, database, temporal } = await setUp.checkPool(settings, invocation.env);
    const found = { Pool: packages, PostgreSQL: database, Temporal: temporal };
    return Object.entries(found).map(([subject, { level, text }]) => CHECKS[level](subject, text));
  } catch (error) {
    return [problem("Pool", messageOf(error))];
  }
}
