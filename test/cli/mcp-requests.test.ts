import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { screenRequests } from "../../cli/mcp/requests.ts";

test("a request that is not UTF-8 is refused by its own id, and its neighbours pass", async () => {
  const bytes = Buffer.from('{"id":1}\n{"params":{"id":9,"a":["\\"}\xe9\\\\"]},"id":"two"}\n{"id":3}\n', "latin1");
  const refusals = [];
  const pieces = Readable.from(Array.from(bytes, (byte) => Buffer.of(byte)));
  const passed = await pieces.pipe(screenRequests((refusal) => refusals.push(refusal))).toArray();
  expect(passed).toEqual(['{"id":1}\n', '{"id":3}\n']);
  expect(refusals).toMatchObject([{ id: "two", error: { message: expect.stringContaining("not UTF-8") } }]);
});
