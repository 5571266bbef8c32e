import { expect, test } from "vitest";
import { clipMiddle } from "../../../system/text/clip.ts";
import { Findings } from "../findings.ts";
import { Witness } from "./witness.ts";

const TOLD = "This call was interrupted, and its outcome is unknown. Check what it did before you run it again.";

function findingsAfter(...texts) {
  const findings = new Findings();
  const witness = new Witness(findings);
  for (const text of texts) witness.note({ agent: "1", turn: 1, news: [text] });
  return findings.all.map(({ text }) => text);
}

test("a result that two compactions have cut is not forgotten, wherever the cuts fall", () => {
  for (let first = 10; first < 100; first += 3)
    for (let second = 10; second < 130; second++) {
      const once = clipMiddle(TOLD, first);
      expect(findingsAfter(TOLD, once, clipMiddle(once, second)), `${first}, ${second}`).toEqual([]);
    }
});

test.each(["Something else", TOLD.slice(0, 40), clipMiddle(`${TOLD} Or not.`, 40)])(
  "a result that has become %j is forgotten",
  (text) => expect(findingsAfter(TOLD, text)).toEqual([`1 forgot "${TOLD}"`]),
);
