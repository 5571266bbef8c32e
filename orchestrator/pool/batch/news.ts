import { steadyNow } from "../../../system/clock.ts";
import type { Common } from "../../engine/share.ts";

/** A batch's row as its slices need it. Of two, the one with the higher `version` is the later. */
export interface News extends Common {
  version: number;
  total: number;
  /** Digests of the warnings that the person has had in this start. */
  warned: string[];
}

export interface NewsRow
  extends Pick<News, "version" | "total" | "warned" | "liftedRules" | "isPaused" | "isDealtOut"> {
  tokens: number;
  cost: number;
  stop: string | null;
  /** By the database's clock, as `now` is. */
  pauses: Record<string, number>;
  now: number;
}

export const NOW_MS = "extract(epoch FROM clock_timestamp())::float8 * 1000";

export const NEWS = `version, total, warned, lifted AS "liftedRules", is_paused AS "isPaused",
  dealt >= total AS "isDealtOut", tokens, cost, stop, pauses, ${NOW_MS} AS now`;

export function newsOf({ tokens, cost, stop, pauses, now, ...rest }: NewsRow): News {
  const ahead = steadyNow() - now;
  return {
    ...rest,
    spent: { tokens, cost },
    stop: stop === null ? undefined : JSON.parse(stop),
    rateLimitedUntil: new Map(Object.entries(pauses).map(([model, until]) => [model, until + ahead])),
  };
}
