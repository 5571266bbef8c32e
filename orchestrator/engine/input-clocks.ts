import type { Event, EventOf } from "../../protocol/events.ts";
import { Countdown } from "../../system/countdown.ts";
import type { Run } from "./run.ts";

/**
 * Closes each pending input that has waited for `timeouts.ask`. Each start gives it the whole time, and a pause of its
 * agent stops its clock. Returns what stops the clocks.
 */
export function watchInputs({ writer, settings: { askTimeout }, suspension, decided }: Run): () => void {
  if (askTimeout === null) return () => {};
  const { state } = writer;
  const clocks = new Map<string, Countdown>();
  const start = ({ agent, request, kind }: EventOf<"request.opened">) => {
    const counts = () => !suspension.reason && !decided.aborted && !state.agents.get(agent)?.isPaused;
    const expire = () => writer.record({ type: "request.closed", agent, request, kind, timedOutMs: askTimeout });
    clocks.set(request, new Countdown(askTimeout, expire, counts));
  };
  const look = (event: Event) => {
    if (event.type === "request.opened") start(event);
    if (event.type !== "request.closed") return;
    clocks.get(event.request)?.stop();
    clocks.delete(event.request);
  };
  state.pendingInputs.forEach(start);
  writer.on("event", look);
  return () => {
    writer.off("event", look);
    for (const clock of clocks.values()) clock.stop();
  };
}
