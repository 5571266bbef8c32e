import type { Command } from "commander";
import { define, defineGroup } from "../program.ts";
import { wholeNumber, withRunFlags } from "./flags.ts";

export function addPoolCommands(program: Command): void {
  const pool = defineGroup(program, "pool", {
    summary: "Start a pool, add this machine to it, or look at it",
    details: "A pool runs on many machines, with Temporal and PostgreSQL. `brood run --pool` sends it a run.",
    examples: ["brood pool up", "brood pool work", "brood pool status"],
  });

  define(pool, "up", {
    summary: "Start a pool's servers on this computer, and print their settings",
    details:
      "For trying a pool: Temporal's development server and PostgreSQL run on loopback until Ctrl-C, with their data under BROOD_HOME. " +
      "That Temporal has no login, so any user of this computer can reach it.",
    examples: ["brood pool up"],
    load: async () => (await import("./pool-up.ts")).up,
  });

  define(pool, "work", {
    summary: "Make this machine take the pool's runs",
    details:
      "Whoever can reach the pool's servers can then run commands here. SIGTERM hands the runs to other machines.",
    examples: ["brood pool work", "brood pool work --runs 8"],
    load: async () => (await import("./pool-work.ts")).work,
  }).option("--runs <n>", "how many runs it takes at once", wholeNumber, 4);

  define(pool, "status", {
    summary: "Show the machines, their runs, and what is queued and why",
    details: "If Temporal cannot be reached, it prints what the database knows and exits 2.",
    examples: ["brood pool status", "brood pool status --json | jq '.queued'"],
    load: async () => (await import("./pool-status.ts")).status,
  }).option("--json", "print an object");

  define(pool, "supervise", {
    summary: "The background process of pool work",
    examples: ["brood pool work"],
    load: async () => (await import("./pool-work.ts")).supervise,
    hidden: true,
  });

  addScheduleCommands(program);
}

/** `schedule add` takes these flags of `run` only to say why they do not apply. `--pool` goes without saying. */
const UNLISTED = ["--name", "--json", "--detach", "--max-failures", "--pool", "--no-keep-alive"];

function addScheduleCommands(program: Command): void {
  const schedule = defineGroup(program, "schedule", {
    summary: "Run a task in the pool at set times",
    details: "Each run starts from a fresh clone. One that is due while the last is live is skipped.",
    examples: ['brood schedule add nightly "Update the dependencies" --cron "0 3 * * *"', "brood schedule ls"],
  });

  const add = define(schedule, "add <name> <task> [-]", {
    summary: "Add a schedule, and print its next three times",
    details:
      "Its runs have its name, and your settings as they are now. A machine makes each clone, with its own git credentials.",
    examples: [
      'brood schedule add nightly "Update the dependencies" --cron "0 3 * * *" --max-cost 5',
      'brood schedule add review "/review" --cron "30 8 * * mon-fri" --tz Europe/Paris --ref main',
    ],
    load: async () => (await import("./schedule.ts")).add,
  })
    .requiredOption("--cron <expression>", "minute, hour, day of the month, month and weekday, or such as @daily")
    .option("--tz <zone>", "the time zone, such as Europe/Paris (default: this machine's)")
    .option("--repo <url>", "the repository to clone (default: this project's origin)")
    .option("--ref <ref>", "a branch, tag or commit (default: this project's branch)");
  withRunFlags(add).option("--workflow <file>", "give the task to this workflow module in place of a lead");
  for (const option of add.options) {
    if (UNLISTED.includes(option.long ?? "")) option.hideHelp();
    if (option.long === "--keep-alive") option.description = "resume a run by itself when an outage suspends it";
  }

  define(schedule, "ls", {
    summary: "List the schedules, with the times that were skipped, missed or failed",
    examples: ["brood schedule ls"],
    load: async () => (await import("./schedule.ts")).ls,
  }).option("--json", "print an array");

  define(schedule, "remove <name>", {
    summary: "Remove a schedule, and keep its runs",
    examples: ["brood schedule remove nightly"],
    load: async () => (await import("./schedule.ts")).remove,
  });
}
