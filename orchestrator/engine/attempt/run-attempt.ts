import { hash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import ms from "ms";
import type { Event } from "../../../protocol/events.ts";
import type { Failure } from "../../../protocol/failure.ts";
import { waitsForPerson } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import { Countdown } from "../../../system/countdown.ts";
import { messageOf } from "../../../system/errors.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { assignmentFor } from "../agent/assignment.ts";
import { learnWindow } from "../agent/listings.ts";
import { cwdOf, modelOf, workplaceOf } from "../agent/profile.ts";
import { recover } from "../agent/recover.ts";
import { checkTaskFolder } from "../agent/task-folder.ts";
import type { Run } from "../run.ts";
import type { Runtime, Worker } from "../runtimes/runtime.ts";
import type { Slot } from "../slots.ts";
import { newSpanId } from "../trace-ids.ts";
import type { Attempt } from "./attempt.ts";
import { CallChanges } from "./call-changes.ts";
import { openSpansOf } from "./close-spans.ts";
import { endAttempt } from "./end-attempt.ts";
import { superviseExternal } from "./external-supervision.ts";
import { supervise } from "./supervise.ts";
import { ToolCalls } from "./tool-calls.ts";
import { Waits } from "./waits.ts";

/** Many workers starting at once on a busy machine are slow, not frozen. */
const START_UP_MS = 10_000;
const PROMPT_DIGEST_CHARACTERS = 12;

interface AttemptEnd {
  /** Absent when the supervisor itself ended the attempt. */
  failure?: Failure;
  /** Resolves when the attempt's processes are gone. */
  gone?: Promise<void>;
  /** Whether some of its changes are not on record until then. */
  isRecording?: boolean;
}

/** Runs an agent in one worker until that worker fails, or `stop` aborts because the agent is done with it. */
export async function runAttempt(run: Run, agent: AgentState, slot: Slot, stop: AbortSignal): Promise<AttemptEnd> {
  try {
    const { writer, workspace } = run;
    if (agent.isIsolated && !agent.worktree) {
      const { planFor } = await workspace.snapshot(workplaceOf(writer.state, agent.parent), stop);
      writer.record({ type: "worktree.planned", agent: agent.id, worktree: planFor(writer, agent.id) });
    }
    const [{ worktree }, cwd] = [workplaceOf(writer.state, agent), cwdOf(writer.state, agent)];
    // A folder that the journal does not know of would never be removed.
    if (worktree) await writer.written().then(() => workspace.open(worktree, stop));
    if (worktree && cwd !== worktree.cwd) checkTaskFolder(writer.state, worktree, cwd);
    if (!existsSync(cwd)) throw new Error(`The agent's folder ${cwd} no longer exists`);
    await learnWindow(run, agent, stop);
    const runtime = await run.runtimes.for(agent);
    return stop.aborted ? {} : await watchWorker(run, agent, runtime, slot, stop);
  } catch (error) {
    return stop.aborted ? {} : { failure: { cause: "setup", message: messageOf(error) } };
  }
}

async function watchWorker(
  run: Run,
  agent: AgentState,
  runtime: Pick<Runtime, "start">,
  slot: Slot,
  stop: AbortSignal,
): Promise<AttemptEnd> {
  const { writer } = run;
  const definition = definitionOf(run.settings, agent.name);
  const { timeouts } = definition;
  const span = newSpanId();
  const { assignment, forkNote } = assignmentFor(run, agent, definition, span);
  const model = definition.runtime ? undefined : modelOf(run, agent).name;

  const ended = Promise.withResolvers<Failure | undefined>();
  const over = new AbortController();
  setMaxListeners(0, over.signal); // One for each call that waits.
  const end = (failure?: Failure) => {
    ended.resolve(failure);
    over.abort();
  };
  const listenFor = (limitMs: number) =>
    new Countdown(limitMs, () => end({ cause: "frozen", message: `The worker said nothing for ${ms(limitMs)}` }));
  const outOfTime = () =>
    recover(run, agent, {
      cause: "timeout",
      message: `The agent reached its time limit of ${ms(timeouts.agent ?? 0)}`,
    });
  const waitsForOthers = () => (run.suspension.reason ? !slot.isHeld : slot.isQueued);
  const isOwnTime = () => !waitsForOthers() && agent.questions.size === 0 && !waitsForPerson(writer.state, agent);
  const clock = new Countdown(timeouts.agent, outOfTime, isOwnTime);
  clock.elapsedMs = agent.work.workedMs;
  const startUp = listenFor(Math.max(timeouts.heartbeat, START_UP_MS));
  let silence = startUp;
  const heard = () => {
    if (silence !== startUp) return silence.reset();
    startUp.stop();
    silence = listenFor(timeouts.heartbeat);
  };

  const attempt: Attempt = {
    run,
    agent,
    definition,
    effort: assignment.effort,
    forkNote,
    span,
    slot,
    clock,
    signal: over.signal,
    waits: new Waits(writer, agent, slot, over.signal),
  };
  const changes = new CallChanges(attempt);
  try {
    const worker = runtime.start({
      assignment,
      supervision: supervise(attempt, new ToolCalls(attempt, changes), heard),
      external: superviseExternal(attempt, changes),
      fail: end,
    });
    attempt.jobHost = worker.jobs;
    const parentSpan = agent.parentSpan ?? writer.state.started.span;
    writer.record({
      type: "attempt.started",
      agent: agent.id,
      span,
      parentSpan,
      pid: worker.pid,
      model,
      ownModel: model && run.settings.models.names.ofAgent(definition.model),
      prompt: hash("sha256", definition.prompt).slice(0, PROMPT_DIGEST_CHARACTERS),
      runtime: definition.runtime,
    });
    stop.addEventListener("abort", () => end());
    forwardInterrupts(attempt, worker);
    void changes.prepare(assignment.tools);

    const failure = await ended.promise;
    const dismissed = endAttempt(attempt, worker, changes, failure);
    // What its processes change is known only once they are gone.
    return { failure, gone: dismissed.finally(() => changes.endAll()), isRecording: changes.isRecording };
  } finally {
    clock.stop();
    silence.stop();
  }
}

function forwardInterrupts({ run: { writer }, agent, signal }: Attempt, worker: Worker): void {
  const forward = (event: Event) => {
    if (event.type !== "agent.interrupted" || event.agent !== agent.id) return;
    worker.interrupt?.(openSpansOf(agent));
  };
  writer.on("event", forward);
  signal.addEventListener("abort", () => writer.off("event", forward));
}
