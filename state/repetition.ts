/** The longest cycle of turns that counts as a loop. */
const MAX_CYCLE_TURNS = 8;

/** Just enough of an agent's past turns to tell how often it has gone round the same cycle. */
export interface Repetition {
  /** Digests of the finished calls of the turn that is under way. */
  turn: string[];
  /** One digest for each of the latest turns, newest first. */
  recent: string[];
  /** `matches[n]`: for how many turns in a row each has been the same as the one `n + 1` before it. */
  matches: number[];
}

export const noRepetition = (): Repetition => ({ turn: [], recent: [], matches: [] });

export function afterTurn({ turn, recent, matches }: Repetition): Repetition {
  const digest = turn.toSorted().join(); // Calls that run side by side end in any order.
  return {
    turn: [],
    recent: [digest, ...recent].slice(0, MAX_CYCLE_TURNS),
    matches: recent.map((earlier, back) => (earlier === digest ? (matches[back] ?? 0) + 1 : 0)),
  };
}

/** How many times in a row the latest turns have been the same calls with the same results. */
export function repeatsOf({ matches }: { matches: readonly number[] }): number {
  return Math.max(1, ...matches.map((count, back) => 1 + Math.floor(count / (back + 1))));
}
