import type { Tool } from "./tools/tool.ts";

export interface OrderedCall {
  kind: NonNullable<Tool["kind"]>;
  /** The file that it writes. It is asked for when the call's turn has come, since an earlier call may make a link. */
  file(): string | undefined;
  run(stepAside: () => void): Promise<void>;
}

/**
 * Runs the calls of one reply so that they take effect in their order. Neighbours of one kind overlap, unless they
 * write one file. A call holds up those after it until it ends or steps aside.
 */
export async function runInOrder(calls: OrderedCall[]): Promise<void> {
  const ends: Promise<void>[] = [];
  for (const neighbours of groupNeighbours(calls)) {
    const lastWrites = new Map<string | undefined, Promise<void>>();
    const effects = neighbours.map((call) => {
      const effect = Promise.withResolvers<void>();
      const file = call.file();
      const run = () => call.run(effect.resolve);
      const end = lastWrites.get(file)?.then(run) ?? run();
      if (file !== undefined) lastWrites.set(file, end);
      ends.push(end);
      end.then(effect.resolve, effect.reject);
      return effect.promise;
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
