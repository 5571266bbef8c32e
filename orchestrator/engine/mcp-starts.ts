import type { McpStart } from "../../protocol/mcp-server.ts";

/** What agents have learned by starting MCP servers, so that the others need no copy of a server until they call it. */
export class McpStarts {
  readonly #known = new Map<string, McpStart>();
  /** For each server that an agent is starting: resolves when it has said what came of that, or is gone. */
  readonly #pending = new Map<string, { over: Promise<void>; end(): void }>();

  /** Null tells the one agent that is to find out. `gone` aborts when the attempt that asks is over. */
  async lookUp(server: string, gone: AbortSignal): Promise<McpStart | null> {
    for (;;) {
      gone.throwIfAborted();
      const known = this.#known.get(server);
      if (known) return known;
      const pending = this.#pending.get(server);
      if (!pending) break;
      await pending.over;
    }
    const { promise: over, resolve } = Promise.withResolvers<void>();
    const end = () => {
      gone.removeEventListener("abort", end);
      this.#pending.delete(server);
      resolve();
    };
    gone.addEventListener("abort", end);
    this.#pending.set(server, { over, end });
    return null;
  }

  /** One agent's failure takes no listing from the others. */
  share(server: string, start: McpStart): void {
    if (!this.#known.get(server)?.listing) this.#known.set(server, start);
    this.#pending.get(server)?.end();
  }
}
