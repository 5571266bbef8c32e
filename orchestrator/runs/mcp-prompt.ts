import { acceptableName } from "../../protocol/mcp-server.ts";
import { redact } from "../../protocol/secrets.ts";
import { Countdown } from "../../system/countdown.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { ChannelClosed } from "../../system/rpc.ts";
import { spawnWorker } from "../engine/runtimes/worker-process.ts";
import type { Settings } from "../settings/settings.ts";

/** The worker gives up on the server sooner, and says why. */
const WORKER_MS = 100_000;
/** There is no run yet, so this stands in for its id in the mark of the worker's processes. */
const RUN = "prompt";

/** The text of `/mcp__SERVER__PROMPT ARGS`. A worker asks for it, so that the server ends with all that it has started. */
export async function expandMcpPrompt(name: string, args: string, settings: Settings, cwd: string): Promise<string> {
  const wanted = promptNamed(name, settings);
  const { child, peer } = spawnWorker(RUN, settings.toolEnv);
  const clock = new Countdown(WORKER_MS, () => peer.close());
  try {
    return await peer.rpc("mcpPrompt", { ...wanted, args, run: RUN, cwd, commandEnv: settings.commandEnv });
  } catch (error) {
    const reason = error instanceof ChannelClosed ? await child.describeExit() : messageOf(error);
    throw new UsageError(redact(`/${name}: ${reason}`, settings.secrets));
  } finally {
    clock.stop();
    peer.close();
    await child.end();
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
