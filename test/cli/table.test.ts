import { expect, test } from "vitest";
import { table } from "../../cli/output/table.ts";

test("columns line up around wide characters and control codes, and the last is cut to fit", () => {
  const rows = [
    ["日本", "a", "語".repeat(40)],
    ["\x07\n", "bb", "one\ntwo"],
  ];
  expect(table(rows, 35).split("\n")).toEqual([`日本  a   ${"語".repeat(12)}…`, "␇     bb  one two"]);
});
