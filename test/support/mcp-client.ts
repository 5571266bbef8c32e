import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { BROOD } from "./world.ts";

/** A client of `brood mcp` in this world. */
export async function connect(world, flags = [], options = {}) {
  const [command, ...args] = [...BROOD, "mcp", ...flags];
  const client = new Client({ name: "test", version: "1" }, options);
  await client.connect(new StdioClientTransport({ command, args, cwd: world.cwd, env: world.env, stderr: "ignore" }));
  onTestFinished(() => client.close());

  async function use(name, args = {}, { _meta, ...options } = {}) {
    const { content, isError = false } = await client.callTool({ name, arguments: args, _meta }, options);
    const text = content.map(({ text }) => text).join("\n");
    return { text, isError, blocks: content, id: text.match(/gent ([0-9a-f]{10})/)?.[1] };
  }
  /** Resolves, with the call still open, once its progress shows a command. */
  function untilCommand(name, args, options) {
    return new Promise((resolve) => {
      const onprogress = ({ message }) => message.includes("bash") && resolve({ result });
      const result = use(name, args, { ...options, onprogress }).catch((error) => error);
    });
  }
  return { client, use, untilCommand };
}
