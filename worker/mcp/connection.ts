import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  ProtocolError,
  SdkHttpError,
  SseError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import manifest from "../../package.json" with { type: "json" };
import type { McpListing, McpServer } from "../../protocol/mcp-server.ts";
import { redact } from "../../protocol/secrets.ts";
import { messageOf } from "../../system/errors.ts";
import { clipMiddle } from "../../system/text/clip.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { AccessRefused, Authorization } from "./login.ts";
import { TolerantClient } from "./tolerant-client.ts";
import { type Host, transportTo } from "./transport.ts";

const START_MS = 30_000;
/** After this the supervisor ends what is left, with the worker. */
const CLOSE_MS = 300;
const DESCRIPTION_CHARACTERS = 4000;
const INSTRUCTION_CHARACTERS = 4000;
const STDERR_CHARACTERS = 500;

/** One agent's line to one server. If it breaks, the next use starts the server again. */
export class Connection {
  /** Whether what `list` gave last is out of date, because the server has said so or has been started again. */
  isStale = true;
  onListChanged?: () => void;
  readonly #name: string;
  readonly #server: McpServer;
  readonly #host: Host;
  readonly #authorization?: Authorization;
  #client?: Client;
  #ready?: Promise<Client>;
  #isClosed = false;
  #stderr = "";

  constructor(name: string, server: McpServer, host: Host) {
    this.#name = name;
    this.#server = server;
    this.#host = host;
    if ("url" in server) this.#authorization = new Authorization(name, server, host.secrets);
  }

  get isOpen(): boolean {
    return this.#ready !== undefined;
  }

  /** Whether the last request failed for want of a login, which the person may make at any time. */
  get isRefused(): boolean {
    return this.#authorization?.refusal !== undefined;
  }

  /** The SDK follows the list's pages, up to a limit. */
  async list(): Promise<McpListing> {
    const { isOpen } = this;
    const listing = withinLimit(START_MS, async (signal) => {
      const client = await this.#open();
      this.isStale = false;
      const { tools: hasTools, resources } = client.getServerCapabilities() ?? {};
      const { tools } = hasTools ? await client.listTools(undefined, { signal, cacheMode: "refresh" }) : { tools: [] };
      return {
        instructions: clipMiddle(client.getInstructions()?.trim() ?? "", INSTRUCTION_CHARACTERS).toWellFormed(),
        tools: tools.map(({ name, description, inputSchema, annotations }) => ({
          name,
          description: clipMiddle(description || name, DESCRIPTION_CHARACTERS),
          inputSchema,
          isReadOnly: annotations?.readOnlyHint,
        })),
        hasResources: resources !== undefined,
      };
    });
    return listing.catch((error) => {
      if (!isOpen) this.#drop(this.#client);
      throw this.#failure(isOpen ? "gave no new list of its tools" : "did not start", error);
    });
  }

  async use<Result>(work: (client: Client) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    let client: Client | undefined;
    try {
      client = await this.#open();
      return await work(client);
    } catch (error) {
      // A server that has answered with an error, or is only slow, keeps its state.
      if (!(error instanceof ProtocolError || error instanceof AccessRefused || signal.aborted)) this.#drop(client);
      throw this.#failure(client ? "failed" : "did not start", error);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const client = this.#client;
    const transport = client?.transport;
    const farewell =
      transport instanceof StreamableHTTPClientTransport ? transport.terminateSession() : client?.close();
    await Promise.race([farewell?.catch(() => {}), sleep(CLOSE_MS)]);
    await this.#authorization?.renewal;
  }

  #open(): Promise<Client> {
    this.#ready ??= withinLimit(START_MS, (signal) => this.#negotiate(signal)).catch((error) => {
      this.#drop(this.#client);
      throw error;
    });
    return this.#ready;
  }

  /** `initialize` comes first, because some older servers stop answering at a request that they do not know. */
  async #negotiate(signal: AbortSignal): Promise<Client> {
    const client = await this.#connect("legacy", signal).catch((error: unknown) => {
      const isDeclined = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status < 500);
      if (!isDeclined) throw error;
      return this.#connect("auto", signal);
    });
    client.onclose = () => this.#drop(client);
    client.onerror = (error) => {
      // With its one stream, the older transport has lost every open call.
      if (error instanceof SseError) this.#drop(client);
    };
    return client;
  }

  async #connect(mode: "legacy" | "auto", signal: AbortSignal): Promise<Client> {
    if (this.#isClosed) throw new Error("The agent has ended.");
    const client = new TolerantClient({ name: "brood", version: manifest.version }, { versionNegotiation: { mode } });
    this.#client = client;
    this.#stderr = "";
    this.isStale = true;
    client.setNotificationHandler("notifications/tools/list_changed", () => {
      this.isStale = true;
      this.onListChanged?.();
    });
    const transport = transportTo(this.#server, this.#host, {
      authorization: this.#authorization,
      onStderr: (text) => {
        this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS);
      },
    });
    await client.connect(transport, { signal });
    // From the revision of 2026 on, a server tells of changes only when it is asked to. Its tools work without that.
    if (client.getProtocolEra() === "modern" && client.getServerCapabilities()?.tools?.listChanged)
      await client.listen({ toolsListChanged: true }, { timeout: START_MS / 10 }).catch(() => {});
    return client;
  }

  #drop(client: Client | undefined): void {
    if (!client || client !== this.#client) return;
    this.#client = undefined;
    this.#ready = undefined;
    client.close().catch(() => {});
  }

  #failure(what: string, thrown: unknown): Error {
    const error = (thrown instanceof SseError && this.#authorization?.refusal) || thrown;
    // `fetch` says only that it failed, and keeps the reason in its cause.
    const cause = error instanceof TypeError && error.cause ? ` (${messageOf(error.cause)})` : "";
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}. ` : "";
    const said = error instanceof ProtocolError ? "" : this.#stderr.trim().toWellFormed();
    const message = `The MCP server ${this.#name} ${what}: ${status}${clipMiddle(messageOf(error), 1000)}${cause}`;
    // The supervisor does not know a token that has just been renewed.
    return new Error(redact(said ? `${message}\nIts last output: ${said}` : message, this.#host.secrets));
  }
}
