import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { limitedFetch, MessageBuffer } from "../../../worker/mcp/message-limit.ts";
import { shownParts } from "../../../worker/mcp/result.ts";

const HUGE = "x".repeat(33 * 1024 * 1024);
const fine = { jsonrpc: "2.0", id: 8, result: {} };

test.for([
  ["too large, with its id first", () => ({ jsonrpc: "2.0", id: 7, result: { HUGE, id: 1 } }), /32 MB/],
  ["too large, with its id last", () => ({ result: { id: 1, HUGE }, jsonrpc: "2.0", id: 7 }), /32 MB/],
  ["malformed", () => ({ jsonrpc: "2.0", id: 7, result: "text" }), /no JSON-RPC/],
])("an answer that is %s is an error for its call alone", ([, answer, message]) => {
  const bytes = Buffer.from(`a log line\n${JSON.stringify(answer())}\n${JSON.stringify(fine)}\r\n`);
  const buffer = new MessageBuffer();
  for (let at = 0; at < bytes.length; at += 65_536) buffer.append(bytes.subarray(at, at + 65_536));
  expect([1, 2, 3].map(() => buffer.readMessage())).toMatchObject([
    { id: 7, error: { message: expect.stringMatching(message) } },
    fine,
    null,
  ]);
});

test("a body or an event over HTTP has the same limit", async () => {
  const server = createServer(({ url }, response) =>
    response.writeHead(200, { "content-type": url.slice(1) }).end(`data: ${HUGE}`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const ask = async (type) =>
    (
      await limitedFetch(`http://127.0.0.1:${server.address().port}/${type}`, { method: "POST", body: '{"id":7}' })
    ).text();
  await expect(ask("application/json")).rejects.toThrow("32 MB");
  expect((await ask("text/event-stream")).slice(-200)).toMatch(/\n\ndata: .*"id":7.*32 MB.*\n\n$/);
});

test.for([
  ["Found 2 rows", { rows: [11, 12] }, 2],
  ["Linted 12 files in 30 ms", { errors: 2, warnings: 0 }, 2],
  ["Search complete", { results: [], nextCursor: "" }, 2],
  ["[1, 2]", { result: [1, 2] }, 1],
  ['a "b"\nc', { content: 'a "b"\nc' }, 1],
  [JSON.stringify({ a: 'x "y"\n', b: [1, null] }, null, 2), { a: 'x "y"\n', b: [1, null] }, 1],
])("structured content is added to %j only if that lacks it", ([text, structuredContent, count]) => {
  expect(shownParts({ content: [{ type: "text", text }], structuredContent })).toHaveLength(count);
});
