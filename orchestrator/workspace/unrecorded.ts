import type { EventOf } from "../../protocol/events.ts";
import type { RunWriter } from "../store/run-writer.ts";

type Gap = Pick<EventOf<"files.unrecorded">, "agent" | "worktree" | "reason">;

/** Records that an agent's call may change files unseen. Once in each of its attempts is enough. */
export function noteUnrecorded(writer: RunWriter, gap: Gap): void {
  const { agents, unrecorded, started } = writer.state;
  const since = agents.get(gap.agent)?.attempt?.seq ?? started.seq;
  const last = unrecorded.findLast(({ seq, agent }) => seq < since || agent === gap.agent);
  if (!last || last.seq < since || last.reason !== gap.reason) writer.record({ type: "files.unrecorded", ...gap });
}
