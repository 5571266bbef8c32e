import { createHash } from "node:crypto";
import type { EventOf } from "../../../protocol/events.ts";
import type {
  Approval,
  CallStart,
  RecordingScope,
  Served,
  StartedCall,
  Supervision,
} from "../../../protocol/supervision.ts";
import type { AgentState } from "../../../state/state.ts";
import { steadyNow } from "../../../system/clock.ts";
import { UsageError } from "../../../system/errors.ts";
import { lockFiles } from "../../workspace/file-lock.ts";
import { childOf } from "../delegation/delegate.ts";
import { carrierFor, newSpanId } from "../trace-ids.ts";
import { type Attempt, untilOver } from "./attempt.ts";
import type { CallChanges } from "./call-changes.ts";
import { closeRequests, NEVER_RAN } from "./close-spans.ts";
import { newCallId } from "./model-requests.ts";
import { ApprovalExpired, askPerson } from "./person.ts";
import { serveCall } from "./served-tools.ts";

type CallEnd = Parameters<Supervision["endTool"]>[0];

/** To repeat a call that takes this long is to poll. */
const SLOW_MS = 1000;

/** The tool calls of one attempt: their records, their locks, and the tools that the supervisor runs itself. */
export class ToolCalls {
  readonly #attempt: Attempt;
  readonly #changes: CallChanges;
  readonly #locks = new Map<string, AbortController>();
  /** By span: calls that have their result, and wait for their changes to be recorded. */
  readonly #ending = new Map<string, { ending: CallEnd; done: Promise<void> }>();

  constructor(attempt: Attempt, changes: CallChanges) {
    this.#changes = changes;
    this.#attempt = attempt;
    attempt.signal.addEventListener("abort", () => {
      for (const span of this.#ending.keys()) this.#finishEnding(span);
      for (const span of this.#locks.keys()) this.#unlock(span);
    });
  }

  async start({
    toolCallId: given = newCallId(),
    position,
    within,
    isFiltered,
    ...call
  }: CallStart): Promise<StartedCall> {
    const { run, agent, definition, slot, signal, callIds } = this.#attempt;
    const toolCallId = callIds && position !== undefined ? callIds[position] : given;
    if (toolCallId === undefined) throw new Error("The reply with this call has not been recorded");
    // A call inside another is part of that one, and an external runtime only reports what it has begun.
    const canWait = !within && !definition.runtime;
    // It gave up its slot while a call before this one waited for approval.
    if (canWait && !slot.isHeld) await slot.acquire();
    if (canWait && run.suspension.holdsCalls) await untilOver(this.#attempt);
    signal.throwIfAborted();
    const span = newSpanId();
    const interruption = canWait && agent.isInterrupted ? interruptionOf(agent, toolCallId) : undefined;
    if (isFiltered) run.streams.markFiltered(span);
    run.writer.record({
      type: "tool.started",
      agent: agent.id,
      span,
      parentSpan: within ?? this.#attempt.span,
      toolCallId,
      parentToolCallId: within ? this.#open(within).toolCallId : agent.parentToolCallId,
      ...call,
    });
    return { span, toolCallId, trace: carrierFor(run.writer.state.started, span), interruption };
  }

  recordChanges(span: string, scope: RecordingScope): Promise<void> {
    return this.#changes.begin(this.#open(span).toolCallId, scope);
  }

  end(ending: CallEnd): Promise<void> | void {
    const { span, command } = ending;
    const { toolCallId, args } = this.#open(span);
    const left = command?.left && { ...command.left, toolCallId, command: String(args.command) };
    const recorded = this.#changes.end(toolCallId, left);
    const inner = [...this.#ending].flatMap(([each, { done }]) => (this.#open(each).parentSpan === span ? [done] : []));
    if (!recorded && inner.length === 0) return this.#recordEnd(ending);
    const done = Promise.all([recorded, ...inner]).then(() => this.#finishEnding(span));
    this.#ending.set(span, { ending, done });
    return done;
  }

  afterEnds<Result>(step: () => Result | Promise<Result>): Result | Promise<Result> {
    if (this.#ending.size === 0) return step();
    return Promise.all(this.#ending.values().map(({ done }) => done)).then(() => {
      this.#attempt.signal.throwIfAborted();
      return step();
    });
  }

  #finishEnding(span: string): void {
    const { ending } = this.#ending.get(span) ?? {};
    this.#ending.delete(span);
    if (ending) this.#recordEnd(ending);
  }

  #recordEnd({ span, result, seen, command, essence, ranWith, isInterrupted, ranMs }: CallEnd): void {
    const { run, agent, waits } = this.#attempt;
    const { toolCallId, parentToolCallId, tool, args, time } = this.#open(span);
    const { text, isError, images, found } = result;
    // Each child has an id of its own, which must not hide a loop of delegations.
    const child = agent.reachedBy.get(toolCallId);
    const digested = essence ?? JSON.stringify([tool, args, child ? text.replaceAll(child.id, "") : text, images]);
    this.#unlock(span);
    run.streams.drop(span);
    if (isInterrupted) closeRequests(run.writer, agent, toolCallId);
    run.writer.record({
      type: "tool.ended",
      agent: agent.id,
      span,
      toolCallId,
      parentToolCallId,
      tool,
      status: isInterrupted ? "interrupted" : isError ? "error" : "ok",
      result: text,
      images,
      found,
      seen,
      ranWith,
      exitStatus: command?.exitStatus,
      takes: waits.takenBy(span),
      isSlow: (ranMs ?? steadyNow() - Date.parse(time)) >= SLOW_MS || undefined,
      digest: createHash("sha256").update(digested).digest("base64url").slice(0, 11),
    });
    waits.releaseSlotIfIdle();
  }

  startJob({ span, command, isFiltered }: Parameters<Supervision["startJob"]>[0]): string {
    const { run, agent, jobHost: host } = this.#attempt;
    if (!host) throw new Error("This runtime has no jobs");
    const { toolCallId, args } = this.#open(span);
    const [id, cwd] = [`j${agent.jobs.size + 1}`, typeof args.cwd === "string" ? args.cwd : undefined];
    run.writer.record({ type: "job.started", agent: agent.id, job: id, toolCallId, command, cwd });
    run.jobs.add(span, { agent: agent.id, id, host, isFiltered, tail: "" });
    return id;
  }

  async createChild(span: string, args: Record<string, unknown>): Promise<void> {
    await childOf(this.#attempt, { ...this.#open(span), args });
  }

  async serve(span: string, args: Record<string, unknown>): Promise<Served> {
    const call = { ...this.#open(span), args };
    try {
      const result = await serveCall(this.#attempt, call);
      this.#attempt.signal.throwIfAborted(); // A merge can outlast its agent, who must then take no slot.
      if (call.parentSpan !== this.#attempt.span) await this.#attempt.slot.acquire(); // The script that called it goes on.
      return result;
    } catch (error) {
      if (error instanceof UsageError) return { text: error.message, isError: true };
      throw error;
    }
  }

  async approve(span: string, approval: Approval): Promise<boolean> {
    const call = this.#open(span);
    const answer = await this.#changes.whilePaused(call.toolCallId, async () => {
      const answer = await askPerson(this.#attempt, call, { kind: "approval", ...approval });
      if (typeof answer === "object") return answer;
      const isAllowed = answer === "allow" || answer === "always";
      if (isAllowed) await this.#attempt.slot.acquire();
      return isAllowed;
    });
    if (typeof answer === "object") throw new ApprovalExpired(answer.expired);
    return answer;
  }

  async lockFile(span: string, path: string): Promise<void> {
    const held = this.#locks.get(span) ?? new AbortController();
    this.#locks.set(span, held);
    await lockFiles([path], held.signal);
    await this.#changes.begin(this.#open(span).toolCallId, { path }, held.signal);
  }

  #open(span: string): EventOf<"tool.started"> {
    const call = this.#attempt.agent.tools.get(span);
    if (!call) throw new Error(`No call ${span} is open`);
    return call;
  }

  #unlock(span: string): void {
    this.#locks.get(span)?.abort();
    this.#locks.delete(span);
  }
}

/** The result of a model's call that an interrupt has overtaken. After a crash it may have begun, and made its child. */
function interruptionOf({ calls, reachedBy }: AgentState, toolCallId: string): string | undefined {
  const [call, child] = [calls.get(toolCallId), reachedBy.get(toolCallId)];
  if (!call) return undefined;
  if (call.unstartedIn) return NEVER_RAN;
  return `A person interrupted this call.${child ? ` The report of agent ${child.id} comes as a message.` : ""}`;
}
