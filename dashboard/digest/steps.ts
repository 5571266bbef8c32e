import type { Event } from "../../protocol/events.ts";
import type { ReadKept } from "../../protocol/kept-output.ts";
import type { EventSource } from "../../state/event-source.ts";
import { runningMs } from "../../state/running-time.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { Step } from "../components/sheet.ts";
import { AgentEvents } from "./agent-events.ts";
import type { Digest } from "./digest.ts";
import { bodyOf } from "./step-body.ts";

export interface StepSource {
  source: EventSource;
  digest: Digest;
  /** Of the moment up to which `digest` has been fed. */
  snapshot: RunSnapshot;
  readKept?: ReadKept;
}

/** Some of an agent's steps, read from the journal one at a time. `seqs` are in ascending order. */
export function* readSteps(from: StepSource, id: string, seqs: readonly number[]): Generator<Step> {
  const { source, digest, snapshot, readKept } = from;
  const [agent, index] = [snapshot.run.agents.get(id), digest.indexes.get(id)];
  if (!agent || !index) return;
  const events = new AgentEvents(source, id);
  for (const seq of seqs) {
    const start = digest.runSteps.get(seq) ?? events.moveTo(seq);
    const endSeq = index.ends.get(seq);
    const end = endSeq === undefined ? undefined : events.peek(endSeq);
    const body = start && bodyOf({ snapshot, agent, readKept }, start, end);
    if (!start || !body) continue;
    const isRunning = body.kind === "call" ? body.status === "running" : body.kind === "reply" && !end;
    yield {
      ...body,
      seq,
      agent: id,
      time: start.time,
      atMs: runningMs(snapshot, Date.parse(start.time)),
      isTrouble: index.troubles.has(seq) || (body.kind === "call" && body.status === "unfinished"),
      isLeft: index.isLeft(seq),
      live: isRunning ? liveKeyOf(start) : undefined,
    };
  }
}

function liveKeyOf(start: Event): Step["live"] {
  if (start.type === "job.started") return { from: "jobs", key: start.job };
  return start.type === "model.started" || start.type === "tool.started"
    ? { from: "tails", key: start.span }
    : undefined;
}
