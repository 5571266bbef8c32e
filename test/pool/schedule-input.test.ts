import { expect, test } from "vitest";
import { expressionsOf, zoneOf } from "../../orchestrator/pool/schedules/cron.ts";
import { readRepo } from "../../orchestrator/pool/schedules/repo.ts";

test("a day of the month and a weekday are alternatives, unless one begins with a star", () => {
  expect(expressionsOf(" 0  3 1,15 * fri")).toEqual(["0 3 1,15 * *", "0 3 * * fri"]);
  expect(expressionsOf("0 3 */2 * fri")).toEqual(["0 3 */2 * fri"]);
  expect(expressionsOf("@daily")).toEqual(["@daily"]);
});

test.for(["", "* * * *", "0 0 3 * * *", "@every 1s", "@reboot", "TZ=UTC 0 3 * *", "0 3 * * 5#2"])(
  "%j is not cron",
  (cron) => {
    expect(() => expressionsOf(cron)).toThrow("--cron");
  },
);

test("a zone is a place's name, in the case that Temporal needs", () => {
  expect(["europe/paris", "utc", "Asia/Kolkata"].map(zoneOf)).toEqual(["Europe/Paris", "UTC", "Asia/Kolkata"]);
  for (const zone of ["", "Mars/Olympus", "+02:00"]) expect(() => zoneOf(zone)).toThrow("is not a time zone");
});

test.for([
  ["https://me:madeup@example.test/a.git", "https://example.test/a.git"],
  ["https://madeup@example.test/a.git?token=madeup", "https://example.test/a.git"],
  ["ssh://git:madeup@example.test:22/a.git", "ssh://git@example.test:22/a.git"],
  ["git@example.test:a/b.git", "git@example.test:a/b.git"],
  ["../nowhere.git", "/no/nowhere.git"],
])("%s is stored as %s", ([written, repo]) => {
  const read = readRepo(written, "/no/folder");
  expect(read.repo).toBe(repo);
  expect(JSON.stringify(read)).not.toContain("madeup");
});

test.for(["", "--quiet", "ext::madeup", "me:madeup@example.test:a", "https://me:12/madeup@example.test/a", "a\nb"])(
  "%j is refused, and not quoted",
  (written) => expect(() => readRepo(written, "/")).toThrow(/^The repository must be(?!.*madeup)/),
);
