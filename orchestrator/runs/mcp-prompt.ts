import { acceptableName } from "../../protocol/mcp-server.ts";
import { redact } from "../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { Settings } from "../settings/settings.ts";
import { HelperWorker } from "./helper-worker.ts";

/** The worker gives up on the server sooner, and says why. */
const WORKER_MS = 100_000;
const RUN = "prompt";

/** The text of `/mcp__SERVER__PROMPT ARGS`. A worker asks for it, so that the server ends with all that it has started. */
export async function expandMcpPrompt(name: string, args: string, settings: Settings, cwd: string): Promise<string> {
  const wanted = promptNamed(name, settings);
  const request = { ...wanted, args, run: RUN, cwd, commandEnv: settings.commandEnv };
  const worker = new HelperWorker(RUN, settings.toolEnv);
  try {
    return await worker.ask(WORKER_MS, (peer) => peer.rpc("mcpPrompt", request));
  } catch (error) {
    throw new UsageError(redact(`/${name}: ${messageOf(error)}`, settings.secrets));
  } finally {
    await worker.end();
  }
}

function promptNamed(whole: string, { mcpServers, unavailableServers }: Settings) {
  const names = Object.keys({ ...mcpServers, ...unavailableServers });
  const prefixOf = (server: string) => acceptableName(`mcp__${server}__`);
  // The longest, since a server's own name may have `__` in it.
  const [name] = names
    .filter((server) => acceptableName(`${whole}__`).startsWith(prefixOf(server)))
    .sort((a, b) => b.length - a.length);
  if (name === undefined) {
    throw new UsageError(
      `/${whole} names no MCP server. There are: ${names.join(", ") || "none"}. A project's own need \`brood trust\`.`,
    );
  }
  const server = mcpServers[name];
  if (!server) throw new UsageError(`/${whole}: ${unavailableServers[name]}`);
  if (server.exposure === "hidden") throw new UsageError(`/${whole}: The MCP server ${name} is hidden.`);
  return { name, server, prompt: whole.slice(prefixOf(name).length) };
}
