import type { Context } from "hono";
import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import { HEARTBEAT_MS } from "../../dashboard/web/api.ts";
import { messageOf } from "../../system/errors.ts";

/** A browser has six connections to a server for all its windows, and a control must find one free. */
const MAX_HELD = 4;

type Sent = Map<string, { value: unknown; json: string }>;
type Follow = (signal: AbortSignal) => AsyncIterable<object>;

/**
 * Sends screens as server-sent events: all of one at first, and then each part that has changed. So a page that comes
 * back after a lost connection has nothing to catch up on, and a slow one skips to the present.
 */
export class Feeds {
  #held = 0;

  send(c: Context, follow: Follow): Response {
    return streamSSE(c, async (stream) => {
      const isHeld = this.#held < MAX_HELD;
      if (isHeld) this.#held++;
      await feed(stream, follow, isHeld);
      if (isHeld) this.#held--;
    });
  }
}

async function feed(stream: SSEStreamingApi, follow: Follow, isHeld: boolean): Promise<void> {
  const left = new AbortController();
  stream.onAbort(() => left.abort());
  let writing = 0;
  const send = (data: string) => {
    writing++;
    return stream.writeSSE({ data }).finally(() => writing--);
  };
  const heartbeat = setInterval(() => writing === 0 && send(""), HEARTBEAT_MS);
  const sent: Sent = new Map();
  try {
    for await (const screen of follow(left.signal)) {
      const changes = takeChanges(sent, isHeld ? screen : { ...screen, isLast: true });
      if (changes.length > 0) await send(`{${changes.join()}}`);
      if (!isHeld) break;
    }
  } catch (error) {
    if (!left.signal.aborted) await send(JSON.stringify({ error: messageOf(error) }));
  } finally {
    clearInterval(heartbeat);
  }
}

/** As members of a JSON object. */
function takeChanges(sent: Sent, screen: object): string[] {
  const parts = new Map(Object.entries(screen).filter(([, value]) => value !== undefined));
  const changes = [];
  for (const name of sent.keys()) if (!parts.has(name) && sent.delete(name)) changes.push(`"${name}":null`);
  for (const [name, value] of parts) {
    const before = sent.get(name);
    const json = before && before.value === value ? before.json : JSON.stringify(value);
    sent.set(name, { value, json });
    if (json !== before?.json) changes.push(`"${name}":${json}`);
  }
  return changes;
}
