import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import {
  DEFAULT_INHERITED_ENV_VARS,
  StdioClientTransport,
  type StdioServerParameters,
} from "@modelcontextprotocol/client/stdio";
import type { Assignment } from "../../protocol/assignment.ts";
import type { McpServer } from "../../protocol/mcp-server.ts";
import { carrierToEnv } from "../../protocol/trace-context.ts";
import { identify, type KnownProcess } from "../../system/processes.ts";
import { commandEnvOf } from "../command-env.ts";
import type { Authorization } from "./login.ts";
import { limitedFetch, MessageBuffer } from "./message-limit.ts";

/** What a server is started for: an agent, or one prompt. */
export interface Host extends Pick<Assignment, "run" | "commandEnv" | "secrets"> {
  /** Of the agent that it serves. */
  trace?: Assignment["trace"];
  own(process: KnownProcess): void;
}

interface Hooks {
  authorization?: Authorization;
  onStderr(text: string): void;
}

export function transportTo(server: McpServer, host: Host, { authorization, onStderr }: Hooks): Transport {
  if ("url" in server) {
    const options = { requestInit: { headers: server.headers }, fetch: authorization?.around(limitedFetch) };
    return new (server.isSse ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(server.url), options);
  }
  const { command, args, cwd } = server;
  // The SDK fills in a few of the worker's own variables, unless they are named.
  const unset = Object.fromEntries(DEFAULT_INHERITED_ENV_VARS.map((name) => [name, undefined]));
  const env = {
    ...unset,
    ...commandEnvOf(host),
    ...(host.trace && carrierToEnv(host.trace)),
    BROOD_RUN: host.run,
    ...server.env,
  };
  const transport = new OwnedProcess({ command, args, cwd, env, stderr: "pipe" }, host);
  transport.stderr?.on("data", (chunk: Buffer) => onStderr(String(chunk)));
  return transport;
}

/** As a subclass, it is also asked for its revisions in place. The SDK would start one more copy for that. */
class OwnedProcess extends StdioClientTransport {
  readonly #host: Host;

  constructor(parameters: StdioServerParameters, host: Host) {
    super(parameters);
    this.#host = host;
    // The SDK has no option for this. A test sends a message past the SDK's own limit, to see that it still works.
    Object.assign(this, { _readBuffer: new MessageBuffer() });
  }

  override start(): Promise<void> {
    const started = super.start();
    // Until it is known by its pid, the mark in its environment finds it.
    const known = this.pid && identify(this.pid);
    if (known) this.#host.own(known);
    return started;
  }
}
