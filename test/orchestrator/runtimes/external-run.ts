import { expect } from "vitest";
import { expectWhole, only } from "../../support/journal.ts";

export const runGuest = (world, ...flags) => world.run("Work", "--agent", "guest", ...flags);

/** Starts the agent `guest` as a lead. `ended` checks that its journal is whole and that no process is left. */
export function startGuest(world) {
  const run = world.start("run", "--json", "--agent", "guest", "Work");
  const ended = async () => {
    await run.exited;
    const events = run.events();
    expectWhole(events);
    expect(world.leftovers()).toEqual([]);
    return { events, outcome: events.at(-1) };
  };
  return { ...run, ended };
}

/** Runs a command that must succeed. */
export async function order(world, ...args) {
  const { status, stderr } = await world.brood(...args);
  expect(status, stderr).toBe(0);
}

export const running = (world, command) => world.leftovers().some((each) => each.command === command);

export const recoveriesIn = (events) =>
  only(events, "recovery").map(({ cause, action, runtime }) => `${cause} ${action}${runtime ? ` by ${runtime}` : ""}`);
