import * as fc from "fast-check";
import stringWidth from "string-width";
import { expect } from "vitest";

const PIECES = ["word ", "日本語", "👩‍💻", "\n", "\t", "\r", "\x1b[2J", "\x1b]0;x\x07", "\x9b", "\u202e"];

/** Texts of wide characters, control codes and these further pieces. */
export const oddText = (...more) =>
  fc.array(fc.constantFrom(...more, ...PIECES), { maxLength: 80, size: "max" }).map((parts) => parts.join(""));

/** They fill the screen exactly, and hold no code but styles. */
export function expectCleanLines(lines, size) {
  expect(lines).toHaveLength(size.height);
  expect(lines.filter((line) => stringWidth(line) > size.width)).toEqual([]);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: styles begin with one
  expect(lines.join("").replace(/\x1b\[\d+m/g, "")).not.toMatch(/[\p{Cc}\u202e]/u);
}
