import { expect } from "vitest";
import { expectWhole, only } from "../../support/journal.ts";

export const runExternal = (world, ...flags) => world.run("Work", "--agent", "external", ...flags);

/** Starts the agent `external` as a lead. `ended` checks that its journal is whole and that no process is left. */
export function startExternal(world) {
  const run = world.start("run", "--json", "--agent", "external", "Work");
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
