import type { Flags, Plan } from "../../../protocol/plan.ts";
import { failedTasks, tasksToRun } from "../../../state/batch.ts";
import { isEnding } from "../../../state/display-state.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { steadyNow } from "../../../system/clock.ts";
import { takeUp, warningsOf } from "../../engine/plans/batch.ts";
import { failureBound } from "../../engine/plans/batch-failures.ts";
import { type Correction, hasFailedBefore } from "../../engine/plans/retry.ts";
import { loadPropagation, traceIdFor } from "../../engine/trace-ids.ts";
import { digestOf } from "../../pool/batch/contribution.ts";
import { ABORT } from "../../pool/batch/order.ts";
import { slicesWith } from "../../pool/batch/slices.ts";
import { setTerms } from "../../pool/batch/terms.ts";
import type { Hold } from "../../pool/hold.ts";
import type { Pool } from "../../pool/pool.ts";
import type { Sent } from "../../pool/sent.ts";
import { loadSettings } from "../../settings/load.ts";
import type { Settings } from "../../settings/settings.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";
import { takeWatchdog } from "../keep-alive/watched.ts";
import { keptBy, withFlags } from "../kept.ts";
import { preflight } from "../preflight.ts";
import { describeStart, findFacts } from "../start-event.ts";
import { describeWhatStays, worktreesBelow } from "../start-over.ts";
import type { NewRun, Resume } from "../start-request.ts";
import { completeStart } from "../supervise.ts";
import { changeSlices, endDecidedIn } from "./batch-slices.ts";

interface Held {
  context: ServiceContext;
  hold: Hold;
  writer: RunWriter;
}

/** Checks a whole batch and records its start, as a supervisor would. Its slices do the rest. */
export async function openBatch(pool: Pool, { context, hold, writer }: Held, sent: Sent, request: NewRun | Resume) {
  const { settings, started, plan } = await checkStart(context, writer, request);
  const { flags, span, traceId, isModelGiven, facts, keepAlive } = started;
  const earlier = writer.isEmpty ? undefined : writer.state;
  writer.secrets = settings.secrets;
  const warnings = [
    ...settings.warnings,
    ...(request.warnings ?? []),
    ...(earlier ? warningsOf(earlier, request) : []),
    ...(earlier && request.kind === "resume" && request.fresh
      ? worktreesBelow(failedTasks(earlier)).flatMap((worktree) => describeWhatStays(earlier, worktree))
      : []),
  ];
  if (earlier) await takeUpFailures(pool, writer, request);

  const isModelReplaced = Boolean(isModelGiven || earlier?.isModelReplaced);
  const timeoutMs = settings.runTimeout;
  // An automatic resume gives no new time.
  const usedMs = keepAlive?.isAutomatic && earlier?.keepAlive ? steadyNow() - earlier.keepAlive.since : 0;
  // The first two name files of this machine's. Only the whole batch waits out an outage.
  const { config, sent: folder, keepAlive: waits, ...common }: Flags = flags;
  const samples = samplesOf(plan, earlier, isModelReplaced);
  await hold.persist(() =>
    setTerms(pool.database, hold.claim, {
      terms: {
        trace: { span, traceId },
        samples,
        request: {
          interactive: facts.hasPerson,
          warnings: [],
          flags: { ...common, model: isModelReplaced ? common.model : undefined },
        },
        concurrency: settings.limits.concurrency,
        timeoutMs,
        failures: failureBound(flags.maxFailures, earlier?.hasStoppedForFailures ?? false),
        isModelReplaced,
      },
      sent: { ...sent, plan: { ...samples, jobs: [], numbers: [] }, source: undefined, flags: common },
      isPaused: earlier?.isPaused ?? false,
      leftMs: timeoutMs === null ? null : timeoutMs - usedMs,
      warned: warnings.map((message) => digestOf(writer.redact(message))),
      stop: earlier?.aborting ? ABORT : undefined,
    }),
  );
  writer.record(started);
  for (const message of warnings) writer.record({ type: "warning", message });
  return "dealing" as const;
}

async function checkStart(context: ServiceContext, writer: RunWriter, request: NewRun | Resume) {
  const { env } = context;
  const state = request.kind === "resume" ? writer.state : undefined;
  const first = request.kind === "new" ? request : undefined;
  const { plan, cwd, outer } = first ?? { ...writer.state.started, plan: writer.state.plan };
  const flags = withFlags(state?.started.flags ?? {}, request.flags);
  const isModelGiven = (state && request.flags.model !== undefined) || undefined;
  const settings: Settings = await loadSettings({ cwd, flags, env, kept: state && keptBy(state, request.flags) });
  await preflight(settings, {
    plan,
    source: first?.source,
    flags,
    cwd,
    env,
    earlier: state && { state, isModelGiven },
  });
  await loadPropagation({ outer });
  const { traceId = traceIdFor(outer), project = settings.project, root } = state?.started ?? {};
  const facts = await findFacts(cwd, settings.toolEnv, { hasPerson: request.interactive ?? false, isFirst: !state });
  const begun = {
    ...(await describeStart(cwd, settings.toolEnv)),
    ...{ traceId, outer, project, cwd, root, plan: first?.plan, flags, isModelGiven },
    keepAlive: await takeWatchdog(context, request, { writer, settings, flags }),
    ...first?.started,
  };
  return { settings, plan, started: { ...(await completeStart(context, settings, begun)), facts } };
}

/** Before the start is recorded, so that no failure looks final which is not. To do it twice changes nothing. */
async function takeUpFailures(pool: Pool, writer: RunWriter, correction: Correction): Promise<void> {
  const { state } = writer;
  const isCorrected = correction.fresh || correction.message !== undefined;
  const isMeant = (agent: AgentState) =>
    isCorrected ? (agent.ended ?? agent.pendingOutcome)?.status === "failed" : hasFailedBefore(state, agent);
  const numbers = state.topLevel.filter(isMeant).map(({ id }) => Number(id));
  const slices = await slicesWith(pool.database, writer.id, numbers);
  await changeSlices(pool, writer, slices.keys(), async (slice, key) => {
    const agents = slice.state.topLevel.filter(({ id }) => slices.get(key)?.includes(Number(id)));
    if (agents.some(isEnding)) await endDecidedIn(pool, key, slice);
    for (const agent of agents) takeUp(slice, agent, correction, true);
  });
}

/** A machine that can run these can run any task that is left. */
function samplesOf(plan: Plan, earlier: RunState | undefined, isModelReplaced: boolean): Plan & { kind: "batch" } {
  const tasks = tasksToRun(plan, earlier?.topLevel ?? []).map(
    ({ job: { id, agent, model, verify }, agent: number }) => ({
      job: { task: "", id, agent, verify, model: isModelReplaced ? undefined : model },
      number: Number(number),
    }),
  );
  const kinds = Map.groupBy(tasks, ({ job }) => JSON.stringify([job.agent, job.model, Boolean(job.verify)]));
  const firsts = [...kinds.values()].flatMap((alike) => alike.slice(0, 1));
  const file = plan.kind === "batch" ? plan.file : "";
  return { kind: "batch", file, jobs: firsts.map(({ job }) => job), numbers: firsts.map(({ number }) => number) };
}
