import { type Static, Type } from "typebox";

/** Bytes of a file that an agent has read or written. `digest` is of all that the file held then. */
export const Seen = Type.Object({
  /** With links resolved. */
  path: Type.String(),
  digest: Type.String(),
  from: Type.Number(),
  to: Type.Number(),
});
export type Seen = Static<typeof Seen>;
