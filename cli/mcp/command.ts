import { pipeline } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { loadSettings } from "../../orchestrator/settings/load.ts";
import { MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import type { Flags } from "../../protocol/plan.ts";
import { messageOf } from "../../system/errors.ts";
import { exitAfter, type StopSignal } from "../exit.ts";
import { tell, warn } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { catchSignals } from "../signals.ts";
import { screenRequests } from "./requests.ts";
import { createServer } from "./server.ts";
import { McpSession } from "./session.ts";

export async function mcp({ cwd, options: flags }: Invocation<Flags>) {
  const settings = await loadSettings({ cwd, flags, env: process.env });
  for (const warning of settings.warnings) warn(warning);
  if (process.stdin.isTTY) tell("This serves MCP on standard input and output, for an agent to start. Ctrl-D ends it.");

  const session = new McpSession(cwd, flags);
  const calls = new Set<Promise<unknown>>();
  const stop = Promise.withResolvers<StopSignal | undefined>();
  const requests = screenRequests((refusal) => {
    warn(refusal.error.message);
    transport.send(refusal).catch(() => {}); // The client has gone.
  });
  pipeline(process.stdin, requests, () => {}); // However it ends, the transport closes.
  const transport = new (class extends StdioServerTransport {
    override close() {
      stop.resolve(undefined);
      return super.close();
    }
  })(requests, process.stdout, { maxBufferSize: MAX_REQUEST_BYTES });
  const server = serveStdio(() => createServer(session, settings, calls), {
    transport,
    onerror: (error) => warn(messageOf(error)),
  });

  const outcome = stop.promise.then(async (signal) => {
    await session.close(signal ? { signal } : { message: "The MCP client went away" });
    await Promise.allSettled(calls); // After a signal, the client is still there to hear how its calls ended.
    await new Promise(setImmediate);
    await server.close();
    return signal && exitAfter(signal);
  });
  catchSignals().suspend({ outcome, suspend: ({ signal }) => stop.resolve(signal) });
  return outcome;
}
