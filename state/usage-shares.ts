import type { Event, EventOf } from "../protocol/events.ts";
import { addUsage, NO_USAGE, type Usage } from "../protocol/usage.ts";
import { localDay } from "../system/clock.ts";
import { countedUsage } from "./counted-usage.ts";
import { runningMs } from "./running-time.ts";
import type { RunSnapshot } from "./snapshot.ts";

export const GROUPINGS = ["model", "agent", "name", "day", "prompt"] as const;

export interface UsageQuery {
  by: (typeof GROUPINGS)[number];
  /** In epoch milliseconds. What was done before is left out. */
  since: number;
}

/** The part of an attempt that belongs to one row. */
export interface Share {
  ms: number;
  usage: Usage;
  /** Of the requests whose cost is known. */
  knownCost: number;
}

/** What one attempt adds to the table. Its `id` and `agent` are the same in every copy of its run. */
export interface AttemptShares {
  id: string;
  agent: string;
  startedAt: number;
  /** By key. */
  shares: Map<string, Share>;
  /** The row in which the agent went on to succeed, if it did so with no further attempt. */
  succeededIn?: string;
}

interface Tracked {
  id: string;
  name: string;
  model?: string;
  prompt?: string;
  attempt?: AttemptShares;
  /** How far its time has been shared out. Absent between attempts. */
  countedTo?: number;
  lastKey?: string;
}

/** The bulk of a journal, at which `shareOut` does not look. */
export const UNNEEDED_EVENTS: Event["type"][] = ["tool.ended", "tool.started", "model.started"];

/** Divides a run's time and usage among the rows. Of the snapshot it needs only the run's starts and their times. */
export function shareOut(snapshot: RunSnapshot, events: Iterable<Event>, { by, since }: UsageQuery): AttemptShares[] {
  const { run, now } = snapshot;
  const agents = new Map<string, Tracked>();
  const attempts: AttemptShares[] = [];

  const keyOf = ({ name, model, prompt }: Tracked, at: number): string => {
    if (by === "model") return model ?? "(no model)";
    if (by === "name") return run.started.flags.name ?? "(no name)";
    if (by === "prompt") return `${name} ${prompt ?? "(not recorded)"}`;
    return by === "day" ? localDay(at) : name;
  };

  function begin(agent: Tracked, id: string, startedAt: number): AttemptShares {
    agent.attempt = { id, agent: agent.id, startedAt, shares: new Map() };
    agent.lastKey = undefined;
    attempts.push(agent.attempt);
    return agent.attempt;
  }

  function shareAt(agent: Tracked, at: number): Share {
    const { shares } = agent.attempt ?? begin(agent, agent.id, at);
    agent.lastKey = keyOf(agent, at);
    const share = shares.get(agent.lastKey) ?? { ms: 0, usage: NO_USAGE, knownCost: 0 };
    shares.set(agent.lastKey, share);
    return share;
  }

  function countTime(agent: Tracked, until: number): void {
    if (agent.countedTo === undefined) return;
    for (let from = Math.max(agent.countedTo, since); from < until; ) {
      const to = by === "day" ? Math.min(until, nextMidnight(from)) : until;
      // An attempt whose supervisor died is ended by the next one, which may be days later.
      const ms = runningMs(snapshot, to) - runningMs(snapshot, from);
      if (ms > 0) shareAt(agent, from).ms += ms;
      from = to;
    }
    agent.countedTo = until;
  }

  function countRequest(agent: Tracked, event: EventOf<"model.ended">, at: number): void {
    const usage = countedUsage(event);
    if (!usage || at < since) return;
    const share = shareAt(agent, at);
    share.usage = addUsage(share.usage, usage);
    share.knownCost += usage.cost ?? 0;
  }

  function countEnd(agent: Tracked, { status }: EventOf<"agent.ended">, at: number): void {
    // One that was aborted in the queue has done nothing. One that could not even begin is a failure.
    if (at >= since && agent.lastKey === undefined && status !== "aborted") shareAt(agent, at);
    if (agent.attempt && status === "succeeded") agent.attempt.succeededIn = agent.lastKey;
  }

  for (const event of events) {
    const at = Date.parse(event.time);
    if (event.type === "agent.created") {
      // Two copies that went their own ways may each have made an agent of this number.
      agents.set(event.agent, { id: `${run.started.traceId} ${run.startedAt} ${event.agent} ${at}`, name: event.name });
    }
    const agent = "agent" in event && event.agent ? agents.get(event.agent) : undefined;
    if (!agent) continue;
    switch (event.type) {
      case "attempt.started":
        begin(agent, event.span, at);
        [agent.model, agent.prompt, agent.countedTo] = [event.model, event.prompt, at];
        break;
      case "model.ended":
        // The time since its last request went into this one, or into the calls that led to it.
        agent.model = event.model;
        countTime(agent, at);
        countRequest(agent, event, at);
        break;
      case "attempt.ended":
        countTime(agent, at);
        agent.countedTo = undefined;
        break;
      case "agent.ended":
        countEnd(agent, event, at);
        break;
    }
  }
  for (const agent of agents.values()) countTime(agent, now);
  return attempts;
}

const nextMidnight = (at: number) => new Date(at).setHours(24, 0, 0, 0);
