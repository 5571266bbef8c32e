import { messageOf } from "../../system/errors.ts";

const LIMIT_SECONDS = 5;

export function whyUnreached(error: unknown): string {
  const { name, code } = error as NodeJS.ErrnoException;
  return name === "AbortError" ? `no answer in ${LIMIT_SECONDS} s` : (code ?? messageOf(error));
}

/** Without a password or a query, where a token may be. */
export function shownAddress({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/$/, "");
}
