import { hostname } from "node:os";
import type { EventOf } from "../../protocol/events.ts";
import { closeOpenSpans } from "../engine/take-over.ts";
import { loadPropagation, newSpanId, traceIdFor } from "../engine/trace-ids.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { type Sent, standInFor } from "./sent.ts";

type Ending = Pick<EventOf<"run.ended">, "status" | "cause" | "message">;

/** Ends a start that no machine has made, so that the journal says why. It touches no file and no process. */
export async function endUnstarted(writer: RunWriter, sent: Sent, ending: Ending): Promise<void> {
  const { outer } = sent;
  await loadPropagation({ outer });
  if (!writer.isEmpty) closeOpenSpans(writer);
  const { seq, time, run, isModelGiven, ...earlier } = writer.isEmpty
    ? { ...standInFor(writer.id, 0, sent), outer, traceId: traceIdFor(outer) }
    : { ...writer.state.started, plan: undefined };
  const span = newSpanId();
  writer.record({ ...earlier, span, offline: true, pid: process.pid, host: hostname() });
  writer.record({ type: "resume.cancelled" });
  writer.record({ type: "run.ended", span, ...ending, usage: writer.state.usage });
}
