import type { Event } from "../../protocol/events.ts";
import type { EventSource } from "../../state/event-source.ts";
import { RunReader, takeSnapshot } from "../../state/reader.ts";
import type { RunState } from "../../state/state.ts";
import { Digest } from "../digest/digest.ts";

/** Reads the whole journal, and so throws if any of it is damaged. */
export async function readDigest(source: EventSource, onEvent?: (event: Event, run: RunState) => void) {
  const digest = new Digest();
  const reader = new RunReader(source, (event, run) => {
    digest.add(event, run);
    onEvent?.(event, run);
  });
  const snapshot = await takeSnapshot(source, reader);
  return { digest, snapshot };
}
