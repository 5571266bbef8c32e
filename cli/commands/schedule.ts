import { oneLine, plural } from "../../dashboard/text.ts";
import type { ScheduleListing } from "../../orchestrator/runs/pool/service.ts";
import { UsageError } from "../../system/errors.ts";
import { lookAtInput } from "../input/stray-input.ts";
import { print, printJson, tell, warn } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";
import type { RunOptions } from "./flags.ts";
import { readNewRun } from "./start.ts";

type AddOptions = RunOptions & { cron: string; tz?: string; repo?: string; ref?: string; workflow?: string };

const REFUSED = {
  name: "The runs have the schedule's name, so leave out --name.",
  json: "A schedule's runs print nothing here, so leave out --json. `brood events NAME` prints the last one's events.",
  detach: "A schedule's runs are always in the background, so leave out --detach.",
};

export async function add(invocation: Invocation<AddOptions, [string, string?, string?]>) {
  const { cron, tz, repo, ref, ...options } = invocation.options;
  const [name, ...args] = invocation.args;
  for (const [flag, refusal] of Object.entries(REFUSED)) if (flag in options) throw new UsageError(refusal);
  if (!args.includes("-") && lookAtInput() === "data")
    throw new UsageError(
      "Standard input has data that is not part of the task. To add it, put - after the task. To leave it out, add </dev/null.",
    );
  const request = await readNewRun({ cwd: invocation.cwd, args, options });
  const added = await (await openService(invocation).pool()).addSchedule({ ...request, name, cron, tz, repo, ref });
  for (const warning of added.warnings) warn(warning);
  const times = added.next.map((time) => `  ${formatIn(added.zone, time)}`);
  await print(
    [`${name} runs from a clone of ${describeSource(added)}. Its next times, in ${added.zone}:`, ...times].join("\n"),
  );
  if (changesClock(added.zone))
    tell(
      `The clocks change in ${added.zone}. A time that they skip gets no run, and one that they repeat gets two. --tz UTC has neither.`,
    );
}

export async function ls(invocation: Invocation<{ json?: boolean }>) {
  const schedules = await (await openService(invocation).pool()).listSchedules();
  if (invocation.options.json) return printJson([schedules]);
  if (schedules.length === 0)
    return print('There is no schedule. To add one: brood schedule add NAME "TASK" --cron "0 6 * * *"');
  await print(schedules.map(describe).join("\n\n"));
}

export async function remove(invocation: Invocation<unknown, [string]>) {
  const [name] = invocation.args;
  const { live } = await (await openService(invocation).pool()).removeSchedule(name);
  await print(
    `Removed ${name}. ${live ? `Its run ${live} goes on. To end that too: brood abort ${live}` : "Its runs stay."}`,
  );
}

const STATES = {
  paused: "none: it is paused in Temporal",
  lost: "none: Temporal no longer has it. Remove it, and add it again",
};

function describe(schedule: ScheduleListing): string {
  const { name, cron, tz, state, next, lastRun, isLastLive, skipped, missed, failed, failure } = schedule;
  const then = failure?.isFinal ? "The last try" : "It will be tried again. The latest try";
  const facts = {
    task: oneLine(schedule.task),
    from: describeSource(schedule),
    next: state === "active" ? next[0] && formatIn(tz, next[0]) : STATES[state],
    "last run": lastRun && `${lastRun}${isLastLive ? ", which is live" : ""}`,
    now: schedule.waiting,
    skipped: skipped && `${plural(skipped, "time")}, because the last run was still live or waiting`,
    missed: missed && `${plural(missed, "time")}, because Temporal was away for too long`,
    failed: failed && `${plural(failed, "time")}, because no clone could be made and stored`,
    error: failure && `${then} failed at ${formatIn(tz, failure.at)}. ${failure.message}`,
  };
  const lines = Object.entries(facts).flatMap(([label, text]) =>
    text ? `  ${label.padEnd(10)}${text.replaceAll("\n", `\n${" ".repeat(12)}`)}` : [],
  );
  return [`${oneLine(name)}: ${oneLine(cron)} (${tz})`, ...lines].join("\n");
}

const describeSource = ({ repo, ref }: { repo: string; ref?: string | null }) => (ref ? `${repo} at ${ref}` : repo);

function partsIn(timeZone: string, time: Date | string) {
  const date = { weekday: "short", year: "numeric", month: "2-digit", day: "2-digit" } as const;
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" } as const;
  const parts = new Intl.DateTimeFormat("en", { timeZone, ...date, ...clock }).formatToParts(new Date(time));
  return Object.fromEntries(parts.map(({ type, value }) => [type, value]));
}

function formatIn(zone: string, time: Date | string): string {
  const { weekday, year, month, day, hour, minute, timeZoneName } = partsIn(zone, time);
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute} ${timeZoneName}`;
}

/** Within the coming year. */
function changesClock(zone: string): boolean {
  const weeks = Array.from({ length: 53 }, (_, week) => new Date(Date.now() + week * 7 * 86_400_000));
  return new Set(weeks.map((time) => partsIn(zone, time).timeZoneName)).size > 1;
}
