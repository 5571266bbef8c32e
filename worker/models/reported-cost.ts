interface Billed {
  cost?: number | { total_cost?: number } | null;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null } | null;
  cost_in_usd_ticks?: number;
}

const TICKS_A_DOLLAR = 1e10;

/** What a gateway says that a request cost, in USD. It puts that beside the token counts, in any of the APIs. */
export function reportedCost(usage: object | null | undefined): number | undefined {
  const { cost, is_byok, cost_details, cost_in_usd_ticks: ticks }: Billed = usage ?? {};
  const own = (typeof cost === "object" ? cost?.total_cost : cost) ?? (ticks ?? Number.NaN) / TICKS_A_DOLLAR;
  // With the user's own key at OpenRouter, `cost` is only its fee.
  const total = own + (is_byok ? (cost_details?.upstream_inference_cost ?? 0) : 0);
  return Number.isFinite(total) && total >= 0 ? total : undefined;
}
