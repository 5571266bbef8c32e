import { clipMiddle } from "../../../protocol/clip.ts";
import type { Cause, Failure } from "../../../protocol/failure.ts";

const STATUS = /(?:^|(?:error|status|code|http)\W{1,3})([45]\d\d)\b/i;

/** A program passes on only the words of an error, which usually hold the server's status. */
export function classify(words: string): Failure {
  const message = clipMiddle(words, 2000);
  return { cause: causeOf(message, Number(STATUS.exec(message)?.[1])), message };
}

function causeOf(words: string, status: number): Cause {
  if (status === 402 || /insufficient.quota|credit balance|usage.limit|billing/i.test(words)) return "quota";
  if (status === 429 || /rate.?limit/i.test(words)) return "rate_limit";
  if (status === 401 || status === 403 || /api.key|authentication/i.test(words)) return "auth";
  if (status >= 400 && status < 500 && status !== 408) return "bad_request";
  const isCut = /connection|terminated|fetch failed|socket|ECONN|stream ended/i.test(words);
  return isCut && !status ? "network" : "server";
}
