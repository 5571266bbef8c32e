import { join } from "node:path";
import { ROOT } from "../support/world.ts";

/** Capitalises the keys of JSON and of front matter. The names of servers and variables are no keys. */
function withOtherCase(path, text) {
  const capital = (key) => key[0].toUpperCase() + key.slice(1);
  if (path.endsWith("package.json")) return text;
  if (path.endsWith(".json")) return text.replace(/(?<=")(?!tracker)\w+(?=":)/g, capital);
  return text.replace(/^---\n.*?\n---/s, (head) => head.replace(/^[\w-]+(?=:)/gm, capital));
}

export const SAVED_AS = [
  ["plainly", (_, text) => text],
  [
    "with CRLF, a byte-order mark and other letter cases",
    (path, text) => `\uFEFF${withOtherCase(path, text).replaceAll("\n", "\r\n")}`,
  ],
];

/** An MCP server with one tool. */
export const SERVER = `const load = require("node:module").createRequire(${JSON.stringify(join(ROOT, "package.json"))});
load("@modelcontextprotocol/server/stdio").serveStdio(() => {
  const server = new (load("@modelcontextprotocol/server").McpServer)({ name: "tracker", version: "1" });
  server.registerTool("ticket", { description: "Shows a ticket" }, () => ({ content: [{ type: "text", text: "open" }] }));
  return server;
});`;
