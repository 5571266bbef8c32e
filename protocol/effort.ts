export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

const rank = (effort: Effort) => EFFORTS.indexOf(effort);

/** Of two that are equally near, the less extreme. Undefined for a model with no levels, which is sent none. */
export function nearestEffort(wanted: Effort, levels: readonly Effort[] = EFFORTS): Effort | undefined {
  const distance = (level: Effort, to: Effort) => Math.abs(rank(level) - rank(to));
  return levels.toSorted(
    (a, b) =>
      distance(a, wanted) - distance(b, wanted) || distance(a, "medium") - distance(b, "medium") || rank(b) - rank(a),
  )[0];
}

/** The level that many steps down, or the lowest. A model's own default counts as `medium`. */
export function lowerEffort(from: Effort | undefined, steps: number, levels: readonly Effort[] = EFFORTS) {
  const below = levels.filter((level) => rank(level) < rank(from ?? "medium"));
  return below.at(-steps) ?? below[0] ?? from;
}
