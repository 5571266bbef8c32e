/** A slice that is to have a supervisor, has one, or has tasks that have not ended. */
interface OpenSlice {
  key: string;
  isDue: boolean;
  isHeld: boolean;
  /** No machine has begun it, so it has no task. */
  isEmpty: boolean;
}

export interface Standing {
  isStopping: boolean;
  undealt: number;
  concurrency: number;
  /** How many runs the machines that are up can have at once. */
  slots: number;
  slices: OpenSlice[];
}

export type Move =
  | { kind: "wait" }
  | { kind: "close" }
  /** These are to have no supervisor. */
  | { kind: "park"; keys: string[] }
  | { kind: "start"; keys: string[]; added: number };

/** What an open batch does next. It keeps no more slices due than there are slots, so a later run waits for only one. */
export function nextMove({ isStopping, undealt, concurrency, slots, slices }: Standing): Move {
  const keysOf = (some: OpenSlice[]) => some.map(({ key }) => key);
  const needless = slices.filter(
    ({ isDue, isHeld, isEmpty }) => isDue && !isHeld && (isStopping || (isEmpty && !undealt)),
  );
  if (needless.length > 0) return { kind: "park", keys: keysOf(needless) };
  const active = slices.filter(({ isDue, isHeld }) => isDue || isHeld);
  if (active.length === 0 && (isStopping || slices.length + undealt === 0)) return { kind: "close" };
  if (isStopping) return { kind: "wait" };

  const room = Math.max(0, Math.max(slots, 1) - active.filter(({ isDue }) => isDue).length);
  const resumed = slices.filter((slice) => !active.includes(slice)).slice(0, room);
  const wanted = Math.ceil(undealt / concurrency) - active.filter(({ isEmpty }) => isEmpty).length;
  const added = Math.max(0, Math.min(room - resumed.length, wanted));
  return resumed.length + added > 0 ? { kind: "start", keys: keysOf(resumed), added } : { kind: "wait" };
}
