import type { Assignment } from "../../protocol/assignment.ts";
import type { ToolResult } from "../../protocol/conversation.ts";
import type { Exposure, McpListing, McpServer, McpStart } from "../../protocol/mcp-server.ts";
import { messageOf } from "../../system/errors.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Connection } from "./connection.ts";
import { type ServerTool, toolsOf, type Work } from "./tools.ts";

/** A server that says again and again that its list has changed is asked no more often than this. */
const RELIST_MS = 1000;

/** One server as one agent has it. Where another agent has listed its tools, this one starts it only to call one. */
export class Server {
  readonly name: string;
  readonly settings: McpServer;
  tools: ServerTool[] = [];
  instructions = "";
  /** Why it has no tools. */
  failure?: string;
  readonly #assignment: Assignment;
  readonly #supervisor: Supervisor;
  #connection?: Promise<Connection>;
  #isListed = false;
  #listing?: Promise<void>;
  #timer?: NodeJS.Timeout;
  #isClosed = false;

  constructor(name: string, settings: McpServer, assignment: Assignment, supervisor: Supervisor) {
    this.name = name;
    this.settings = settings;
    this.#assignment = assignment;
    this.#supervisor = supervisor;
  }

  get hasStarted(): boolean {
    return this.#connection !== undefined;
  }

  /** Whether any of its tools may have one of these. */
  exposes(...some: Exposure[]): boolean {
    const { exposure, toolExposure = {} } = this.settings;
    return [exposure, ...Object.values(toolExposure)].some((each) => some.includes(each));
  }

  /** Finds out what it offers. If it has failed for another agent, only one that needs it now tries again. */
  async learn({ isNeeded }: { isNeeded: boolean }): Promise<void> {
    const shared = await this.#supervisor.rpc("lookUpServer", { server: this.name }).catch(() => undefined);
    if (shared === undefined) return; // The agent is over.
    if (shared?.listing) this.#adopt(shared.listing);
    else if (shared && !isNeeded) this.failure = shared.failure;
    else await this.start();
  }

  async start(): Promise<void> {
    if (this.#isClosed) return;
    await this.#update().catch((error) => {
      if (this.#isClosed) return;
      this.failure = messageOf(error);
      this.#share({ failure: this.failure });
    });
  }

  /** A server that has failed for this agent gets no more tries, unless the person may have logged in since. */
  async prepareSearch(): Promise<void> {
    const connection = await this.#connection;
    if (this.failure !== undefined && (!connection || connection.isRefused)) await this.start();
    else await this.#catchUp();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await (await this.#connection)?.close();
  }

  async #use(work: Work, signal: AbortSignal): Promise<ToolResult> {
    const connection = await this.#connect();
    if (!connection.isOpen || this.#listing) await this.#update();
    try {
      return await connection.use(work, signal);
    } finally {
      // So the request that has this call's result also has the tools that it added.
      if (!signal.aborted) await this.#catchUp();
    }
  }

  /** If the server gives no new list, the old one stays. */
  async #catchUp(): Promise<void> {
    await this.#listing?.catch(() => {});
    const connection = await this.#connection;
    if (connection?.isOpen && connection.isStale && !this.#isClosed) await this.#update().catch(() => {});
  }

  #update(): Promise<void> {
    this.#listing ??= this.#list().finally(() => {
      this.#listing = undefined;
    });
    return this.#listing;
  }

  async #list(): Promise<void> {
    const connection = await this.#connect();
    try {
      const listing = await connection.list();
      // A later list may hold only for this agent's session.
      if (!this.#isListed) this.#share({ listing });
      this.#adopt(listing);
    } catch (error) {
      if (!this.#isClosed) this.#supervisor.warn(messageOf(error), connection.isOpen ? undefined : this.name);
      throw error;
    }
  }

  #adopt(listing: McpListing): void {
    this.#isListed = true;
    this.failure = undefined;
    this.instructions = listing.instructions;
    this.tools = toolsOf(this, listing, (work, signal) => this.#use(work, signal));
  }

  #share(start: McpStart): void {
    // The supervisor refuses it only when this agent is over.
    this.#supervisor.rpc("shareServer", { server: this.name, start }).catch(() => {});
  }

  /** The SDK is loaded only here, which spares an agent that calls nothing its memory. */
  #connect(): Promise<Connection> {
    this.#connection ??= import("./connection.ts").then(({ Connection }) => {
      const own = this.#supervisor.own.bind(this.#supervisor);
      const connection = new Connection(this.name, this.settings, { ...this.#assignment, own });
      connection.onListChanged = () => {
        this.#timer ??= setTimeout(() => {
          this.#timer = undefined;
          void this.#catchUp();
        }, RELIST_MS);
      };
      return connection;
    });
    return this.#connection;
  }
}
