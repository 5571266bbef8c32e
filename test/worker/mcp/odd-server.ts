import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const text = (text) => ({ content: [{ type: "text", text }] });

const tools = {
  trace: ({ _meta }) => text(`${_meta.traceparent} in ${process.env.TRACEPARENT}`),
  "repo.delete": () => text("deleted"),
  picture: () => ({ content: [{ type: "image", data: PNG, mimeType: "image/png" }] }),
  pid: () => text(String(process.pid)),
  hang: () => new Promise(() => {}),
  dump: ({ arguments: { mb } }) => text("a log line".repeat(mb * 100_000)),
  fail: () => ({ ...text("no such row"), isError: true }),
  die() {
    console.error("out of luck");
    process.exit(1);
  },
};

/** It lists one tool a page, and in no order. */
export function oddServer() {
  const server = new Server({ name: "odd", version: "1" }, { capabilities: { tools: {} } });
  const names = Object.keys(tools);
  server.setRequestHandler("tools/list", ({ params }) => {
    const page = Number(params?.cursor ?? 0);
    return {
      tools: [{ name: names[page], inputSchema: { type: "object", properties: { tags: { type: "array" } } } }],
      nextCursor: page + 1 < names.length ? String(page + 1) : undefined,
    };
  });
  server.setRequestHandler("tools/call", ({ params }) => tools[params.name](params));
  return server;
}

// As a program, it does not leave when it is asked to.
if (process.argv[1] === import.meta.filename) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
  await oddServer().connect(new StdioServerTransport());
}
