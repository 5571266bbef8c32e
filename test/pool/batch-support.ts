import { onTestFailed } from "vitest";
import { createPoolWorld } from "../support/pool.ts";

export const tasksUpTo = (count) => Array.from({ length: count }, (_, index) => `Task ${index + 1}`);
export const numberOf = ({ task }) => Number(task.match(/Task (\d+)/)[1]);

/** A pool's world whose `tasks.txt` has `count` tasks, which all follow `step`. Its machines take one run each. */
export async function createBatchWorld(servers, count, step, options = {}) {
  const files = { "tasks.txt": tasksUpTo(count).join("\n"), ...options.files };
  const world = await createPoolWorld(servers, { Task: step }, { lease: "8s", ...options, files });
  const machines = (names, more) =>
    Promise.all(
      names.map(async (name) => {
        const machine = await world.machine(name, { flags: ["--runs", "1"], ...more });
        onTestFailed(() => console.error(`${name}: ${machine.program.output.stderr}`));
        return machine;
      }),
    );
  const status = async (run) => JSON.parse((await world.brood("status", run, "--json")).stdout);
  return Object.assign(world, { machines, status });
}

/** A function that resolves, for all its callers, once it has been called `count` times. */
export function meeting(count) {
  const { promise, resolve } = Promise.withResolvers();
  let arrived = 0;
  return () => {
    if (++arrived >= count) resolve();
    return promise;
  };
}
