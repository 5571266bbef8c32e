import { expect, test } from "vitest";
import { chunk, DONE, streaming } from "./asking.ts";

async function partsOf(count) {
  const calls = Array.from({ length: count }, (_, index) => ({ index, id: `c${index}`, function: { name: "ls" } }));
  const { ask } = await streaming("openai-chat", chunk({ tool_calls: calls }, "tool_calls"), DONE);
  return (await ask()).reply.parts;
}

test("a reply may have 1,000 calls, and one refusal stands for any more", async () => {
  expect((await partsOf(1000)).filter(({ fault }) => !fault)).toHaveLength(1000);
  expect(await partsOf(20_000)).toMatchObject([{ id: "c0", fault: expect.stringContaining("over 1,000 calls") }]);
});
