import { hash } from "node:crypto";

// Only names that are the program's own bookkeeping: an `issue_id` or a `start_time` may be all that tells two calls apart.
const ID_KEY = /^(tool_?(call|use)?|call|turn|process|exec(ution)?|chunk)_?id$/i;
const DURATION_KEY = /^(duration|elapsed|latency|(wall|execution)_?time)(_?(ms|s|secs|seconds))?$/i;
/** The same in a command's output, as Codex heads it. */
const STAMP_LINE = /^(Chunk ID|Wall time): .*$/gm;
/** Below these lie the model's own arguments, whatever they are called. */
const ARGUMENTS_KEY = /^(arguments|args|params|input)$/;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)?$/;
/** A time that lies this near to a call is taken for the clock's, and not the model's. */
const NEAR_MS = 60_000;

/** A digest of some facts of a call, without the ids and times that differ each time that the same call is made. */
export function essenceOf(facts: unknown, { toolCallId, since }: { toolCallId: string; since: number }): string {
  const isNow = (time: number) => time > since - NEAR_MS && time < Date.now() + NEAR_MS;
  const isStamp = (key: string, value: unknown) => {
    if (ID_KEY.test(key) || DURATION_KEY.test(key)) return true;
    if (typeof value === "number") return isNow(value) || isNow(value * 1000);
    if (typeof value !== "string") return false;
    return (value === toolCallId && /id$/i.test(key)) || (ISO_TIME.test(value) && isNow(Date.parse(value)));
  };
  return hash(
    "sha256",
    JSON.stringify([facts], (key, value) => {
      if (ARGUMENTS_KEY.test(key)) return JSON.stringify(value);
      if (isStamp(key, value)) return undefined;
      return typeof value === "string" ? value.replace(STAMP_LINE, "") : value;
    }),
  );
}
