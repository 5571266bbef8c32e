import { expect, test } from "vitest";
import { clipMiddle } from "../../system/text/clip.ts";

const TEXT = "0123456789".repeat(100);

test("a text that is cut twice has one whole note, which counts all that is left out", () => {
  for (const first of [10, 41, 100, 900])
    for (let second = 1; second < first + 50; second++)
      expect(clipMiddle(clipMiddle(TEXT, first), second), `${first}, ${second}`).toBe(
        clipMiddle(TEXT, Math.min(first, second)),
      );
});

test("a note outside the cut stays, and one that the cut touches is counted", () => {
  const once = clipMiddle(TEXT, 10);
  expect(clipMiddle(once + TEXT, 100)).toContain(once);
  expect(clipMiddle(once + TEXT, 20)).toBe("01234\n[… 1985 characters left out …]\n0123456789");
});
