import * as fc from "fast-check";
import { expect, test } from "vitest";
import { couldMatchWildcard, matchesWildcard, UNKNOWN } from "../../../protocol/rules/wildcard.ts";

const textOf = (...units) => fc.string({ unit: fc.constantFrom("a", "b", ...units), maxLength: 5 });
const options = { seed: 1, numRuns: 2000 };

test("a pattern matches what the same regular expression does", async () => {
  const agrees = fc.property(textOf("*"), textOf(), (pattern, text) => {
    expect(matchesWildcard(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(text));
  });
  await fc.assert(agrees, options);
});

test("no value of an unknown part overturns a sure answer", async () => {
  const holds = fc.property(textOf("*"), textOf(UNKNOWN), textOf(), (pattern, text, value) => {
    const matches = matchesWildcard(pattern, text.replaceAll(UNKNOWN, value));
    if (matches) expect(couldMatchWildcard(pattern, text)).toBe(true);
    else expect(matchesWildcard(pattern, text)).toBe(false);
  });
  await fc.assert(holds, options);
});
