import { expect } from "vitest";
import { signal } from "../../system/processes.ts";
import { only } from "./journal.ts";

export const watchdogsOf = (world) =>
  world.leftovers().flatMap(({ pid, command }) => (command.startsWith("brood watchdog") ? [pid] : []));

export const untilQuiet = (world) => expect.poll(world.leftovers).toEqual([]);

export const statusOf = async (world, run = "last") => JSON.parse((await world.brood("status", run, "--json")).stdout);

export const supervisorOf = async (world, run = "last") => only(await world.journal(run), "run.started").at(-1).pid;

/** As a power cut does: none has time to act on another's end. */
export async function killAll(world) {
  for (const name of ["SIGSTOP", "SIGKILL"]) for (const { pid } of world.leftovers()) signal(pid, name);
  await expect.poll(() => world.leftovers().filter(({ pid }) => signal(pid, "SIGKILL"))).toEqual([]);
}
