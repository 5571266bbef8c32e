import type { Command } from "commander";
import { define } from "../program.ts";
import { wholeNumber } from "./flags.ts";

export function addPoolCommands(program: Command): void {
  const pool = program
    .command("pool")
    .summary("Run on many machines")
    .description("A pool runs on many machines, with Temporal and PostgreSQL. `brood run --pool` sends it a run.");

  define(pool, "work", {
    summary: "Make this machine take the pool's runs",
    details:
      "Whoever can reach the pool's servers can then run commands here. SIGTERM hands the runs to other machines.",
    examples: ["brood pool work", "brood pool work --runs 8"],
    load: async () => (await import("./pool-work.ts")).work,
  }).option("--runs <n>", "how many runs it takes at once", wholeNumber, 4);

  define(pool, "supervise", {
    summary: "The background process of pool work",
    examples: ["brood pool work"],
    load: async () => (await import("./pool-work.ts")).supervise,
    hidden: true,
  });
}
