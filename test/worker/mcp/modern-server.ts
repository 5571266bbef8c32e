import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const says = (text) => () => ({ content: [{ type: "text", text }] });

/** It speaks only the revision of 2026. Its tool `unlock` gives way to another. */
serveStdio(
  () => {
    const server = new McpServer({ name: "modern", version: "1" }, { instructions: "Unlock first." });
    server.registerTool("wipe", {}, says("wiped"));
    const unlock = server.registerTool("unlock", {}, async () => {
      unlock.remove();
      server.registerTool("open", {}, says("opened"));
      await new Promise(setImmediate);
      return says("unlocked")();
    });
    return server;
  },
  { legacy: "reject" },
);
