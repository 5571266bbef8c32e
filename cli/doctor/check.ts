/** Only a fault fails `brood doctor`. Whatever is not ok says what to do about it. */
export interface Check {
  subject: string;
  level: "ok" | "warn" | "FAULT";
  text: string;
}

export const ok = (subject: string, text: string): Check => ({ subject, level: "ok", text });
export const warn = (subject: string, text: string): Check => ({ subject, level: "warn", text });
export const problem = (subject: string, text: string): Check => ({ subject, level: "FAULT", text });

/** Without a password or a query, where a token may be. */
export function shownAddress({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/$/, "");
}
