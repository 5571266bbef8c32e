import type { EventOf } from "../../protocol/events.ts";
import type { EventSource } from "../../state/event-source.ts";
import { RunReader, takeSnapshot } from "../../state/reader.ts";
import { isAskedCompaction } from "../../state/recoveries.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import { extendTimeline, type Timeline } from "../../state/timeline.ts";
import { ChangedFiles } from "./files.ts";

/** A snapshot, and the history that a report lists. */
export interface Digest extends RunSnapshot {
  timeline: Timeline;
  recoveries: EventOf<"recovery">[];
  /** Those of the whole run, which are among no agent's events. */
  pauses: EventOf<"paused" | "unpaused">[];
  warnings: Set<string>;
  files: ChangedFiles;
}

export async function readDigest(source: EventSource): Promise<Digest> {
  const timeline: Timeline = new Map();
  const recoveries: EventOf<"recovery">[] = [];
  const pauses: Digest["pauses"] = [];
  const warnings = new Set<string>();
  const files = new ChangedFiles();
  const reader = new RunReader(source, (event, run) => {
    extendTimeline(timeline, run, event);
    files.note(run, event);
    if (event.type === "recovery" && !isAskedCompaction(event)) recoveries.push(event);
    if ((event.type === "paused" || event.type === "unpaused") && !event.agent) pauses.push(event);
    if (event.type === "warning") warnings.add(event.message);
  });
  return { ...(await takeSnapshot(source, reader)), timeline, recoveries, pauses, warnings, files };
}
