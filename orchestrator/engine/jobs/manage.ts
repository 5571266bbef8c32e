import ms from "ms";
import type { EventOf } from "../../../protocol/events.ts";
import { findIn, patternOf } from "../../../protocol/job-pattern.ts";
import type { JobsArguments } from "../../../protocol/jobs.ts";
import { withNotice } from "../../../protocol/result-limit.ts";
import type { Served } from "../../../protocol/supervision.ts";
import { mustStopWaiting } from "../../../state/inbox.ts";
import { describeJob, runningJobs } from "../../../state/jobs.ts";
import type { AgentState, JobState } from "../../../state/state.ts";
import { Countdown } from "../../../system/countdown.ts";
import { UsageError } from "../../../system/errors.ts";
import { ChannelClosed } from "../../../system/rpc.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { whyWaitEnded } from "../attempt/waits.ts";

const MAX_LISTED = 50;
/** A kill takes seconds at most, unless the worker that runs the job hangs. */
const ANSWER_MS = 10_000;

/** The `jobs` tool. */
export async function manageJobs(attempt: Attempt, { span, args }: EventOf<"tool.started">): Promise<Served> {
  const { action, job: id, until, timeout } = args as JobsArguments;
  const { agent, run } = attempt;
  if (action !== "wait" && (until || timeout))
    throw new UsageError("`until` and `timeout` are for `wait`. Nothing was done.");
  if (action === "list") return { text: listJobs(agent) };
  const job = findJob(agent, id);
  const host = run.jobs.find(agent.id, job.id)?.host;
  let reason: string | undefined;
  if (host && action === "wait") {
    reason = await wait(attempt, span, job, until, timeout ? timeout * 1000 : attempt.definition.timeouts.tool);
  } else if (host && action === "kill") {
    host.killJob({ job: job.id }).catch(() => {}); // A worker's death ends the job too.
    await within(attempt, ANSWER_MS, (signal) => run.writer.until(() => job.ended, signal));
  }
  const hadLeft = action === "kill" && (await run.jobs.stopLeft(agent.id, job.id));
  const onlyNew = action !== "output";
  const read = await within(attempt, ANSWER_MS, async () => host?.readJob({ job: job.id, onlyNew }));
  const rest = job.ended ? outputAtEnd(attempt, span, job, onlyNew) : "";
  const output = (onlyNew || !job.ended ? (read?.output ?? "") : "") + rest;
  const isUnmatched = () => until && !read?.isMatch && !findIn(output, patternOf(until));
  const waited = job.ended
    ? isUnmatched() && "This output does not match."
    : read?.isMatch
      ? "Its output matched."
      : reason;
  const stopped = hadLeft && "What it had left running was stopped.";
  const doubt = job.ended?.status === "lost" && "Its outcome is unknown.";
  const notice = `[${[describeJob(job), waited, stopped, doubt].filter(Boolean).join(" ")}]`;
  const hasFailed = job.ended ? job.ended.exitStatus !== 0 : Boolean(until) && !read?.isMatch;
  return {
    text: withNotice(output, notice),
    isError: action === "wait" ? hasFailed : action === "kill" && !job.ended,
    outputOf: job.command,
  };
}

function listJobs({ jobs }: AgentState): string {
  const all = [...jobs.values()];
  const shown = all.filter(({ ended }, index) => !ended || index >= all.length - MAX_LISTED);
  const more = shown.length < all.length ? [`${all.length - shown.length} earlier jobs have ended.`] : [];
  return [...more, ...shown.map(describeJob)].join("\n") || "You have no jobs.";
}

function findJob(agent: AgentState, id: string | undefined): JobState {
  const candidates = agent.jobs.size === 1 ? [...agent.jobs.values()] : runningJobs(agent);
  const job = id ? agent.jobs.get(id) : candidates.length === 1 && candidates[0];
  if (job) return job;
  throw new UsageError(`${id ? `There is no job ${id}.` : "Name the `job`."}\n${listJobs(agent)}`);
}

/** The agent keeps its slot, as it does for a command. Resolves to why the wait ended, should the job go on unmatched. */
async function wait(attempt: Attempt, span: string, job: JobState, until: string | undefined, limitMs: number | null) {
  const { run, agent } = attempt;
  const live = run.jobs.find(agent.id, job.id);
  if (!live) return undefined;
  live.onOutput = (text) => run.streams.add(agent.id, span, text);
  try {
    await within(attempt, limitMs, (signal) =>
      Promise.race([
        run.writer.until(() => job.ended || mustStopWaiting(agent), signal),
        ...(until ? [live.host.waitForJob({ job: job.id, until })] : []),
      ]),
    );
  } finally {
    live.onOutput = undefined;
  }
  const why = mustStopWaiting(agent) ? whyWaitEnded(agent) : `the wait timed out after ${ms(limitMs ?? 0)}`;
  return `${until ? "No new output matched" : "It has not ended"}: ${why}.`;
}

/** Undefined when the time is up first, or the job's worker is gone. Throws when the attempt is over. */
async function within<Result>(
  attempt: Attempt,
  limitMs: number | null,
  work: (signal: AbortSignal) => Promise<Result>,
) {
  const over = new AbortController();
  const { promise: late, resolve: giveUp } = Promise.withResolvers<undefined>();
  const clock = new Countdown(limitMs, () => giveUp(undefined));
  attempt.signal.addEventListener("abort", () => giveUp(undefined), { signal: over.signal });
  try {
    attempt.signal.throwIfAborted();
    return await Promise.race([work(over.signal), late]);
  } catch (error) {
    if (!(error instanceof ChannelClosed)) throw error;
    return undefined;
  } finally {
    clock.stop();
    over.abort();
    attempt.signal.throwIfAborted();
  }
}

/** The result stands for the letter about the job's end, which so reaches the agent once. */
function outputAtEnd({ run, agent, waits }: Attempt, span: string, job: JobState, onlyNew: boolean): string {
  const seq = job.ended?.seq ?? 0;
  const isNews = waits.take(span, seq);
  const event = run.writer.eventsOf(agent.id).find((each) => each.seq === seq);
  const stored = event?.type === "job.ended" && event.output !== undefined ? event : undefined;
  const { output, earlierOutput = "" } = stored ?? run.jobs.unstoredOutput(agent.id, job.id) ?? {};
  if (output === undefined) return "[Its output is no longer kept.]\n";
  if (!onlyNew) return earlierOutput + output;
  return isNews || !stored ? output : "[You have had its output. `output` shows it again.]\n";
}
