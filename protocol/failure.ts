import { type Static, Type } from "typebox";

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
  "loop",
  "turns",
  "timeout",
  "length",
  "verify",
  "schema",
  "setup",
  "budget",
  "signal",
  "user",
]);
export type Cause = Static<typeof Cause>;

/** What went wrong, as data. Whoever meets a failure classifies it; only the policy decides what follows. */
export const Failure = Type.Object({
  cause: Cause,
  /** For a person: the server's own words, or the signal that ended a process. */
  message: Type.String(),
  /** How long the server asked to be left alone. */
  retryAfterMs: Type.Optional(Type.Number()),
  /** No connection could be made: the address refused it, or the name has no address. */
  unreachable: Type.Optional(Type.Boolean()),
});
export type Failure = Static<typeof Failure>;

/** Thrown where the cause is already known. */
export class Failed extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}
