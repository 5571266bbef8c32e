import { createParser, type EventSourceMessage } from "eventsource-parser";
import { classifyError } from "../../protocol/classify.ts";
import { Failed } from "../../protocol/failure.ts";
import { parseJson } from "../../system/text/parse-json.ts";

/** The JSON of each server-sent event, up to `[DONE]`. An error that the server sends in their midst is thrown. */
export async function* serverEvents<Event>(body: AsyncIterable<Uint8Array>): AsyncGenerator<Event> {
  const decoder = new TextDecoder();
  const messages: EventSourceMessage[] = [];
  let hasNames = false;
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  for await (const bytes of body) {
    parser.feed(decoder.decode(bytes, { stream: true }));
    for (const { event: name, data } of messages.splice(0)) {
      if (data === "[DONE]") return;
      if (name === "error") throw new Failed(classifyError(parseJson(data) ?? data));
      hasNames ||= name !== undefined;
      // Among events that have names, one with none is a gateway's way to keep the connection alive.
      if (name === "ping" || !data || (hasNames && !name && parseJson(data) === undefined)) continue;
      const event = JSON.parse(data);
      if (event?.error) throw new Failed(classifyError(event.error));
      yield event;
    }
  }
}
