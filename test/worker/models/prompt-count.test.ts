import { expect, test } from "vitest";
import { PromptCounts } from "../../../worker/models/prompt-count.ts";
import { toolCall, turn, user } from "./asking.ts";

/** What is made of each of these requests, given as the words sent, the tokens counted and further turns. */
function verdicts(requests, model = {}) {
  let verdict: string;
  const counts = new PromptCounts(() => {
    verdict = "doubt";
  });
  return requests.map(([words, counted, ...turns]) => {
    verdict = "ok";
    const conversation = [user("word ".repeat(words)), ...turns];
    return (
      counts.check({ model: { name: "m", ...model }, system: "", tools: [], conversation }, "same", counted)?.detail ??
      verdict
    );
  });
}

const image = turn([toolCall("a")], { text: "", images: [{ mimeType: "image/png", data: "x" }] });

// biome-ignore format: a table
test.each([
  ["a true count",                         [[1000, 1500], [9000, 9600]],               "ok ok"],
  ["fewer tokens than words",              [[9000, 3000]],                             "cut"],
  ["the size of a window",                 [[4200, 4096]],                             "cut"],
  ["that size, for a prompt that has it",  [[3000, 4096]],                             "ok"],
  ["a count that lags the conversation",   [[1500, 3800], [2500, 3900]],               "ok cut"],
  ["one that has stopped growing",         [[1500, 2000], [4000, 5000], [6000, 5000]], "ok ok cut"],
  ["one that falls when an image goes",    [[1500, 3800, image], [1600, 2300]],        "ok ok"],
  ["a server that leaves out its cache",   [[1500, 2000], [4000, 3000], [4000, 5]],    "ok cut doubt"],
  ["one that never counts",                [[2000, 40], [9000, 3000]],                 "ok ok"],
  ["a small figure for every prompt",      [[10, 100], [9000, 100]],                   "ok ok"],
  ["a large figure for every prompt",      [[10, 2000], [9000, 2000], [9900, 2000]],   "ok doubt ok"],
])("%s", (_, requests, expected) => {
  expect(verdicts(requests).join(" ")).toBe(expected);
});

test("a known maker's count is not doubted", () => {
  expect(verdicts([[9000, 3000]], { isHosted: true })).toEqual(["ok"]);
});
