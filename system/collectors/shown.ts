import { unescape as decode } from "node:querystring";
import { clipLine } from "../text/clip.ts";
import type { Answer, Collector } from "./collector.ts";

const MAX_CHARACTERS = 360;
/** A shorter value opens nothing, and would be found in a status or a word. */
const MIN_KEY_CHARACTERS = 5;

/** An answer as it may be shown. A collector may quote the key that it refuses, which is blanked before any cut. */
export function shownAnswer(answer: Answer, collector: Collector): Answer {
  const shown = (text: string) =>
    clipLine(
      keysOf(collector).reduce((rest, key) => rest.replaceAll(key, "[key]"), text),
      MAX_CHARACTERS,
    );
  return answer.kind === "taken"
    ? { ...answer, message: answer.message && shown(answer.message) }
    : { ...answer, reason: shown(answer.reason) };
}

/** The longest first, since one may hold another. */
function keysOf({ headers, url }: Collector): string[] {
  const login = url.username || url.password ? `${decode(url.username)}:${decode(url.password)}` : "";
  const inHeaders = Object.values(headers).flatMap((value) => {
    const [, scheme = "", token = value] = /^(\w+) +(\S+)$/.exec(value) ?? [];
    return /^basic$/i.test(scheme) ? [token, ...Buffer.from(token, "base64").toString().split(":")] : [token];
  });
  return [...inHeaders, ...login.split(":"), Buffer.from(login).toString("base64"), ...url.searchParams.values()]
    .filter((key) => key.length >= MIN_KEY_CHARACTERS)
    .flatMap((key) => [key, encodeURIComponent(key.toWellFormed()), JSON.stringify(key).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
}
