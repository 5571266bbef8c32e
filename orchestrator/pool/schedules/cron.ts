import { UsageError } from "../../../system/errors.ts";

const NAMED = /^@(hourly|daily|midnight|weekly|monthly|yearly|annually)$/;
/** Temporal's own additions, such as a zone or a comment, would mean something else than in cron. */
const FIELD = /^[\da-z*,/-]+$/i;
const MAX_CRON_CHARACTERS = 500;

export const badCron = (cron: string, problem: string) =>
  new UsageError(
    `--cron "${cron}" ${problem}. Give the minute, hour, day of the month, month and weekday, such as "30 6 * * mon-fri".`,
  );

/** Temporal's expressions for one of cron's. It reads the fields itself. */
export function expressionsOf(cron: string): string[] {
  if (NAMED.test(cron.trim())) return [cron.trim()];
  const fields = cron.trim().split(/\s+/);
  if (fields.length !== 5) throw badCron(cron, "does not have five fields");
  if (cron.length > MAX_CRON_CHARACTERS) throw badCron(cron, "is too long");
  const odd = fields.find((field) => !FIELD.test(field));
  if (odd) throw badCron(cron, `has "${odd}", which cron does not know`);
  const [, , day = "", , weekday = ""] = fields;
  // In cron either is enough unless one begins with a star. In Temporal both must match.
  const each = day.startsWith("*") || weekday.startsWith("*") ? [fields] : [fields.with(4, "*"), fields.with(2, "*")];
  return each.map((one) => one.join(" "));
}

/** With none given, this machine's. */
export function zoneOf(given?: string): string {
  const zone = resolveZone(given);
  if (!zone || !/^[a-z]/i.test(zone) || zone === "Etc/Unknown") {
    const problem = given === undefined ? "This machine's time zone has no name" : `"${given}" is not a time zone`;
    throw new UsageError(`${problem}. Give --tz a name such as Europe/Paris or UTC.`);
  }
  // Intl may answer with an older name for the place.
  return given && /^[A-Z][a-z]+\/[A-Z][a-z]/.test(given) && given.toLowerCase() !== zone.toLowerCase() ? given : zone;
}

function resolveZone(timeZone?: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}
