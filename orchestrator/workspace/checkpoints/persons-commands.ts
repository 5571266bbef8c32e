// A conversation runs the person's own commands in the process that supervises its run, and they outlast its starts.

/** Each records what its running calls have changed of the person's files so far. */
export const catchUps = new Set<() => Promise<void>>();
let running = 0;

export const isPersonAtWork = () => running > 0;

/** With a scan at each end, only what changes meanwhile is in doubt between the person and a running call. */
export async function asPerson<Result>(command: () => Promise<Result>): Promise<Result> {
  const catchUp = () => Promise.allSettled(Array.from(catchUps, (each) => each()));
  await catchUp();
  running++;
  try {
    return await command();
  } finally {
    await catchUp();
    running--;
  }
}
