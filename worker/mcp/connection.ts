import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  type Tool as Declaration,
  ProtocolError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { DEFAULT_INHERITED_ENV_VARS, StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import manifest from "../../package.json" with { type: "json" };
import type { Assignment } from "../../protocol/assignment.ts";
import type { ToolResult } from "../../protocol/conversation.ts";
import type { McpServer } from "../../protocol/mcp-server.ts";
import { messageOf } from "../../system/errors.ts";
import { identify } from "../../system/processes.ts";
import { clipMiddle } from "../../system/text/clip.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { commandEnvOf } from "../command-env.ts";
import { resultOf } from "../content.ts";
import type { Supervisor } from "../supervisor.ts";
import type { CallContext, Tool } from "../tools/tool.ts";
import { acceptableSchema, toolName } from "./declarations.ts";
import { limitedFetch, MessageBuffer } from "./message-limit.ts";
import { partsOf } from "./result.ts";

const START_MS = 30_000;
/** After this the supervisor ends what is left, with the worker. */
const CLOSE_MS = 300;
/** The call's own clock is its limit, so the SDK's timer is set as far off as a timer goes. */
const NEVER_MS = 2 ** 31 - 1;
const DESCRIPTION_CHARACTERS = 4000;
const STDERR_CHARACTERS = 500;

/** One agent's line to one server. If it breaks, the next call starts the server again. */
export class Connection {
  isClosed = false;
  readonly #name: string;
  readonly #server: McpServer;
  readonly #assignment: Assignment;
  readonly #supervisor: Supervisor;
  #line?: { client: Client; ready: Promise<void> };
  #stderr = "";

  constructor(name: string, server: McpServer, assignment: Assignment, supervisor: Supervisor) {
    this.#name = name;
    this.#server = server;
    this.#assignment = assignment;
    this.#supervisor = supervisor;
  }

  /** The SDK follows the list's pages, up to a limit. */
  async listTools(): Promise<Tool[]> {
    const { client, ready } = this.#open();
    const listing = withinLimit(START_MS, (signal) => ready.then(() => client.listTools(undefined, { signal })));
    const { tools } = await listing.catch((error) => {
      void this.#drop(client);
      throw this.#failure("did not start", error);
    });
    const originalOf = ({ name }: Declaration) => `mcp__${this.#name}__${name}`;
    const originals = tools.map(originalOf);
    return tools
      .map((declaration): Tool => {
        const original = originalOf(declaration);
        const name = toolName(original, originals);
        return {
          name,
          aliases: name === original ? [] : [original],
          description: clipMiddle(declaration.description || declaration.name, DESCRIPTION_CHARACTERS),
          parameters: acceptableSchema(declaration.inputSchema),
          kind: declaration.annotations?.readOnlyHint ? ("read" as const) : undefined,
          mayChangeFiles: !declaration.annotations?.readOnlyHint,
          execute: (args, call) => this.#call(declaration.name, args as Record<string, unknown>, call),
        };
      })
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const client = this.#line?.client;
    if (!client) return;
    const { transport } = client;
    const farewell = transport instanceof StreamableHTTPClientTransport ? transport.terminateSession() : client.close();
    await Promise.race([farewell.catch(() => {}), sleep(CLOSE_MS)]);
  }

  async #call(name: string, args: Record<string, unknown>, call: CallContext): Promise<ToolResult> {
    const { client, ready } = this.#open();
    try {
      await ready;
      const answer = await client.callTool(
        { name, arguments: args, _meta: call.trace },
        {
          signal: call.signal,
          timeout: NEVER_MS,
          onprogress: ({ message }) => call.stream(message ? `${message}\n` : ""),
        },
      );
      return { ...resultOf(partsOf(answer)), isError: answer.isError };
    } catch (error) {
      // A server that has answered with an error, or is only slow, keeps its state.
      if (!(error instanceof ProtocolError) && !call.signal.aborted) void this.#drop(client);
      throw this.#failure("failed", error);
    }
  }

  #open(): { client: Client; ready: Promise<void> } {
    if (this.#line) return this.#line;
    const client = new Client({ name: "brood", version: manifest.version });
    client.onclose = () => this.#forget(client);
    const transport = this.#transport();
    const ready = withinLimit(START_MS, (signal) => client.connect(transport, { signal }));
    // Until it is known by its pid, the mark in its environment finds it.
    const known = transport instanceof StdioClientTransport && transport.pid && identify(transport.pid);
    if (known) this.#supervisor.own(known);
    this.#line = { client, ready };
    return this.#line;
  }

  #transport(): StdioClientTransport | StreamableHTTPClientTransport {
    const server = this.#server;
    this.#stderr = "";
    if ("url" in server)
      return new StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: server.headers },
        fetch: limitedFetch,
      });
    const { command, args, cwd } = server;
    // The SDK fills in a few of the worker's own variables, unless they are named.
    const unset = Object.fromEntries(DEFAULT_INHERITED_ENV_VARS.map((name) => [name, undefined]));
    const env = { ...unset, ...commandEnvOf(this.#assignment), BROOD_RUN: this.#assignment.run, ...server.env };
    const transport = new StdioClientTransport({ command, args, cwd, env, stderr: "pipe" });
    transport.stderr?.on("data", (chunk: Buffer) => {
      this.#stderr = (this.#stderr + chunk).slice(-STDERR_CHARACTERS);
    });
    // The SDK has no option for this. A test sends a message past the SDK's own limit, to see that it still works.
    Object.assign(transport, { _readBuffer: new MessageBuffer() });
    return transport;
  }

  #forget(client: Client): void {
    if (this.#line?.client === client) this.#line = undefined;
  }

  async #drop(client: Client): Promise<void> {
    this.#forget(client);
    await client.close().catch(() => {});
  }

  #failure(what: string, error: unknown): Error {
    // `fetch` says only that it failed, and keeps the reason in its cause.
    const cause = error instanceof TypeError && error.cause ? ` (${messageOf(error.cause)})` : "";
    const said = error instanceof ProtocolError ? "" : this.#stderr.trim().toWellFormed();
    const message = `The MCP server ${this.#name} ${what}: ${clipMiddle(messageOf(error), 1000)}${cause}`;
    return new Error(said ? `${message}\nIts last output: ${said}` : message);
  }
}
