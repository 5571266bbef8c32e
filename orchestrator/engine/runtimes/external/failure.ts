import { classifyError } from "../../../../protocol/classify.ts";
import type { Cause, Failure } from "../../../../protocol/failure.ts";
import { clipMiddle } from "../../../../system/text/clip.ts";

const STATUS = /(?:^|(?:error|status|code|http)\W{1,3})([45]\d\d)\b/i;

/** A program passes on the words of an error, and seldom more. If a server answered at all, they hold its status. */
export function failureIn(words: string, givenStatus?: number): Failure {
  const message = clipMiddle(words, 2000);
  const status = givenStatus ?? STATUS.exec(message)?.[1];
  const { cause } = classifyError(message, status ? Number(status) : undefined);
  return { cause: cause === "server" && !status ? causeWithoutStatus(message) : cause, message };
}

function causeWithoutStatus(words: string): Cause {
  if (/api.key|authenticat|unauthori[sz]ed|oauth|log ?in\b/i.test(words)) return "auth";
  return /connection|terminated|fetch failed|socket|ECONN|stream ended/i.test(words) ? "network" : "server";
}
