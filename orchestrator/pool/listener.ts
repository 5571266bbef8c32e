import type { Client } from "pg";

const RECONNECT_MS = 1000;

/** One connection for all of a process's `LISTEN`s, which is open while anyone listens. */
export class Listener {
  readonly #create: () => Client;
  readonly #channels = new Map<string, Set<() => void>>();
  #client?: Client;
  /** The statements on that connection, one after the other. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(create: () => Client) {
    this.#create = create;
  }

  /** `wake` is also called once the server listens, for what came before that. Returns the function that stops it. */
  listen(channel: string, wake: () => void): () => void {
    const waiting = this.#channels.get(channel) ?? new Set();
    this.#channels.set(channel, waiting.add(wake));
    if (this.#client) this.#ask("LISTEN", channel);
    else this.#connect();
    return () => {
      if (!waiting.delete(wake) || waiting.size > 0) return;
      this.#channels.delete(channel);
      if (this.#channels.size === 0) this.close();
      else this.#ask("UNLISTEN", channel);
    };
  }

  close(): void {
    this.#channels.clear();
    this.#drop(this.#client);
  }

  #connect(): void {
    if (this.#client || this.#channels.size === 0) return;
    const client = this.#create();
    this.#client = client;
    client.on("error", () => this.#drop(client)).on("notification", ({ channel }) => this.#wake(channel));
    this.#queue = client.connect().then(
      () => (client as Client & { unref(): void }).unref(),
      () => this.#drop(client),
    );
    for (const channel of this.#channels.keys()) this.#ask("LISTEN", channel);
  }

  #ask(verb: "LISTEN" | "UNLISTEN", channel: string): void {
    const client = this.#client;
    this.#queue = this.#queue
      .then(async () => {
        if (client === this.#client) await client?.query(`${verb} ${client.escapeIdentifier(channel)}`);
      })
      .then(
        () => this.#wake(channel),
        () => this.#drop(client),
      );
  }

  #wake(channel: string): void {
    for (const wake of this.#channels.get(channel) ?? []) wake();
  }

  #drop(client: Client | undefined): void {
    if (!client || client !== this.#client) return;
    this.#client = undefined;
    client.connection.stream.destroy();
    setTimeout(() => this.#connect(), RECONNECT_MS).unref();
  }
}
