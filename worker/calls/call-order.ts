import type { Tool } from "../tools/tool.ts";
import { MAX_CALLS_AT_ONCE, Semaphore } from "./semaphore.ts";

interface OrderedCall {
  kind: NonNullable<Tool["kind"]>;
  /** The file that it writes. It is asked for when the call's turn has come, since an earlier call may make a link. */
  file(): string | undefined;
  run(stepAside: () => void): Promise<void>;
}

/**
 * Runs the calls of one reply so that they take effect in their order. Neighbours of one kind overlap, unless they
 * write one file. A call holds up those after it, and keeps its slot, until it ends or steps aside.
 */
export async function runInOrder(calls: OrderedCall[]): Promise<void> {
  const ends: Promise<void>[] = [];
  const semaphore = new Semaphore(MAX_CALLS_AT_ONCE);
  const start = (call: OrderedCall) =>
    new Promise<void>((stepAside, fail) => {
      const end = call.run(stepAside);
      ends.push(end);
      end.then(stepAside, fail);
    });
  for (const neighbours of groupNeighbours(calls)) {
    const lastWrites = new Map<string | undefined, Promise<void>>();
    const effects = neighbours.map((call) => {
      const file = call.file();
      const run = () => semaphore.run(() => start(call));
      const effect = lastWrites.get(file)?.then(run) ?? run();
      if (file !== undefined) lastWrites.set(file, effect);
      return effect;
    });
    await Promise.all(effects);
  }
  await Promise.all(ends);
}

function groupNeighbours(calls: OrderedCall[]): OrderedCall[][] {
  const groups: OrderedCall[][] = [];
  for (const call of calls) {
    const group = groups.at(-1);
    if (call.kind !== "alone" && group?.[0]?.kind === call.kind) group.push(call);
    else groups.push([call]);
  }
  return groups;
}
