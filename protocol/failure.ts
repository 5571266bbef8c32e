import { type Static, Type } from "typebox";
import { EFFORTS } from "./effort.ts";

export const Cause = Type.Enum([
  "crash",
  "frozen",
  "stall",
  "network",
  "server",
  "rate_limit",
  "empty",
  "overflow",
  "auth",
  "quota",
  "bad_request",
  "refusal",
  "malformed",
  "loop",
  "turns",
  "timeout",
  "length",
  "verify",
  "schema",
  "setup",
  "hook",
  "budget",
  "failures",
  "signal",
  "user",
  "handover",
]);
export type Cause = Static<typeof Cause>;

/** Narrows a cause, where that tells what the next request must do differently. */
const Detail = Type.Enum([
  "effort", // The model lacks the level that was sent.
  "images", // It takes none.
  "output_limit", // The request allowed more output than the model can give.
  "allowance", // The request is larger than a whole minute's tokens.
  "cut", // The server answered a prompt that it had shortened.
  "memory", // It has too little for the window that was asked for.
  "shared_cache", // Its requests together have filled its cache.
  "thinking", // The reply reached its output limit before it had an answer.
  "after_result", // The model had nothing to say to its calls' results.
  "reasoning_summary", // This account is given no summaries of reasoning.
  "unusable", // Another runtime cannot switch to this model.
  "final", // A proxy has refused the request, the server has said not to send it again, or a hook has the last word.
]);

/** What went wrong, as data. Whoever meets a failure classifies it; only the policy decides what follows. */
export const Failure = Type.Object({
  cause: Cause,
  detail: Type.Optional(Detail),
  /** For a person: the server's own words, or the signal that ended a process. */
  message: Type.String(),
  /** How long the server asked to be left alone. */
  retryAfterMs: Type.Optional(Type.Number()),
  /** When a spent quota comes back, in ISO 8601. */
  resetsAt: Type.Optional(Type.String()),
  /** No connection could be made: the address refused it, or the name has no address. */
  unreachable: Type.Optional(Type.Boolean()),
  /** The most tokens that the server takes, where it has shown that. */
  limit: Type.Optional(Type.Number()),
  /** The levels that it named in place of the one that it refused. */
  efforts: Type.Optional(Type.Array(Type.Enum(EFFORTS))),
  /** The refused request had images or past reasoning, which it can do without. */
  hadExtras: Type.Optional(Type.Boolean()),
});
export type Failure = Static<typeof Failure>;

const OUTAGE: (Cause | undefined)[] = ["auth", "quota", "rate_limit", "network", "server", "stall"];

/** The fault is with the model's server or the account, whatever was asked. */
export const isOutage = (cause: Cause | undefined) => OUTAGE.includes(cause);

/** The model replied, and the reply was of no use. The same request would most likely get the same. */
export const isWasted = ({ cause }: Failure) => cause === "empty" || cause === "loop" || cause === "malformed";

/** Thrown where the cause is already known. */
export class Failed extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}
