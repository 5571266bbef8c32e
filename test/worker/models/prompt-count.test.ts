import { expect, test } from "vitest";
import { PromptCounts } from "../../../worker/models/prompt-count.ts";
import { user } from "./asking.ts";

/** Whether each of these requests, as words sent and tokens counted, is taken for cut. */
function verdicts(requests, model = {}) {
  const counts = new PromptCounts();
  return requests.map(([words, counted]) => {
    const prompt = {
      model: { name: "m", ...model },
      system: "",
      tools: [],
      conversation: [user("word ".repeat(words))],
    };
    return counts.check(prompt, counted, 1.25 * words)?.detail === "cut";
  });
}

// biome-ignore format: a table
test.each([
  ["a true count",                      [[1000, 1500], [9000, 9600]], [false, false]],
  ["fewer tokens than words",           [[9000, 3000]],               [true]],
  ["the size of a window",              [[4200, 4096]],               [true]],
  ["that size, for a prompt that has it", [[3000, 4096]],             [false]],
  ["a count that lags the conversation", [[1500, 3800], [2500, 3900]], [false, true]],
  ["a server that leaves out its cache", [[2000, 40], [9000, 3000]],  [false, false]],
])("%s", (_, requests, expected) => {
  expect(verdicts(requests)).toEqual(expected);
});

test("a known maker's count is not doubted", () => {
  expect(verdicts([[9000, 3000]], { isHosted: true })).toEqual([false]);
});
