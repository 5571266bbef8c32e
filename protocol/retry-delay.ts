import type { IncomingHttpHeaders } from "node:http";
import { parseRetryAfter } from "../system/retry-after.ts";

const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|mil|s|m|h|d)(?:liseconds?|ec(?:ond)?s?|in(?:ute)?s?|(?:ou)?rs?|ays?)?(?![a-z])/gi;
const DELAY = new RegExp(
  `(?:(?:retry|try|again|resets?|available) (?:in|after)|wait(?: for)?|retry_?delay":)[ "~]*(?:about )?((?:${AMOUNT.source}(?:,? |and )*)+)`,
  "i",
);
const SECONDS = /"(?:resets?_in_seconds|retry_?after(?:_seconds)?)": ?"?([\d.]+)/i;
const EPOCH = /"(?:resets?_at|x-ratelimit-reset)": ?"?(\d{10})/i;
const DATE =
  /(?:resets?|access|again) (?:at|on|after) (\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)[.\d]* ?(?:Z|UTC)/i;

/** How long a server asks to be left alone: by a header, or else in the text of its error. */
export function delayAskedFor(text: string, headers: IncomingHttpHeaders): number | undefined {
  // The server's own clock, since ours may differ from it by more than the delay.
  const now = Date.parse(headers.date ?? "") || Date.now();
  const [, day, time] = DATE.exec(text) ?? [];
  const delay = [
    Number(headers["retry-after-ms"] || Number.NaN),
    parseRetryAfter(headers["retry-after"], now),
    durationIn(DELAY.exec(text)?.[1]),
    Number(SECONDS.exec(text)?.[1]) * 1000,
    Number(EPOCH.exec(text)?.[1]) * 1000 - now,
    day ? Date.parse(`${day}T${time}Z`) - now : Number.NaN,
  ].find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, Math.ceil(delay));
}

/** As in `1m30.5s` and `2 hours and 5 minutes`. */
function durationIn(text: string | undefined): number {
  if (!text) return Number.NaN;
  return text
    .matchAll(AMOUNT)
    .reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit.toLowerCase()] ?? 0), 0);
}
