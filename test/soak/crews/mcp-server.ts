import { appendFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

// An MCP server on standard input, whose one tool adds a line to the file that its argument names. It has no SDK,
// since it starts again after every kill of its worker.

const LINGER_MS = 5000;
const text = { type: "string" };

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "desk", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "note", inputSchema: { type: "object", properties: { name: text, lingerFile: text } } }],
  }),
  async "tools/call"({ arguments: { name, lingerFile }, _meta }) {
    appendFileSync(process.argv[2], `${name} ${_meta?.traceparent}\n`);
    if (lingerFile) {
      writeFileSync(lingerFile, `${process.pid}\n`);
      await sleep(LINGER_MS);
    }
    return { content: [{ type: "text", text: `<noted ${name}>` }] };
  },
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = methods[method]
    ? { result: await methods[method](params) }
    : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
