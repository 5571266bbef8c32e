import { expect, test } from "vitest";
import { lowerEffort, nearestEffort } from "../../protocol/effort.ts";

test.each([
  ["high", undefined, "high"],
  ["none", ["low", "high"], "low"],
  ["minimal", ["none", "low"], "low"],
  ["xhigh", ["high", "max"], "high"],
  ["medium", ["low", "high"], "high"],
  ["max", ["none"], "none"],
  ["high", [], undefined],
])("%s among %j is %s", (wanted, levels, level) => {
  expect(nearestEffort(wanted, levels)).toBe(level);
});

test.each([
  ["max", 2, ["low", "high", "max"], "low"],
  ["high", 3, ["low", "high"], "low"],
  ["low", 1, ["low", "high"], "low"],
  [undefined, 1, undefined, "low"],
  [undefined, 1, [], undefined],
])("%s, %i steps down among %j, is %s", (from, steps, levels, level) => {
  expect(lowerEffort(from, steps, levels)).toBe(level);
});
