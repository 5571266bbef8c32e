import ms from "ms";
import { patternOf } from "../../protocol/job-pattern.ts";
import type { JobEnd, JobMethods } from "../../protocol/jobs.ts";
import type { CommandEnd, Supervision } from "../../protocol/supervision.ts";
import { Countdown } from "../../system/countdown.ts";
import { messageOf } from "../../system/errors.ts";
import type { Peer } from "../../system/rpc.ts";
import { runCommand } from "../tools/shell/run-command.ts";
import type { CallContext } from "../tools/tool.ts";
import { JobOutput } from "./job-output.ts";

const MAX_RUNNING = 16;
/** A flood of output is searched no more often. */
const MATCH_EVERY_MS = 50;

interface Channel {
  rpc: Peer<Supervision>["rpc"];
  stream(span: string, text: string, options: { isJob: boolean }): void;
  endJob(end: JobEnd): void;
}

interface Job {
  output: JobOutput;
  stop: AbortController;
  wait?: PromiseWithResolvers<void> & { pattern: RegExp; timer?: NodeJS.Timeout };
  isMatch?: boolean;
}

/** One agent's commands that run beside it. The supervisor serves the `jobs` tool, since a job may outlive its attempt. */
export class Jobs implements JobMethods {
  readonly #supervisor: Channel;
  readonly #jobs = new Map<string, Job>();
  readonly #running = new Set<Promise<unknown>>();

  constructor(supervisor: Channel) {
    this.#supervisor = supervisor;
  }

  /** Resolves when those that run now have ended. Undefined if none does. */
  get ended(): Promise<unknown> | undefined {
    return this.#running.size > 0 ? Promise.allSettled(this.#running) : undefined;
  }

  /** Resolves to its id, once its shell runs. */
  async start(command: string, call: CallContext, timeoutMs: number | null): Promise<string> {
    if (this.#running.size >= MAX_RUNNING)
      throw new Error(
        `You have ${MAX_RUNNING} jobs running, which is the limit. Wait for one, or kill one. Nothing was run.`,
      );
    const job: Job = { output: new JobOutput(() => call.secrets), stop: new AbortController() };
    const begun = Promise.withResolvers<void>();
    const ended = this.#run(command, job, call, { timeoutMs, onStart: begun.resolve });
    this.#running.add(ended);
    void Promise.allSettled([ended]).then(() => this.#running.delete(ended));
    await Promise.race([begun.promise, ended]);
    const id = await this.#supervisor
      .rpc("startJob", { span: call.span, command, isFiltered: call.isFiltered })
      .catch((error) => {
        job.stop.abort(error);
        throw error;
      });
    this.#jobs.set(id, job);
    void ended.then((end) => {
      this.#jobs.delete(id);
      this.#supervisor.endJob({ job: id, ...end, ...job.output.finish() });
      job.wait?.resolve();
    });
    return id;
  }

  async waitForJob({ job: id, until }: { job: string; until: string }): Promise<void> {
    const pattern = patternOf(until);
    const job = this.#jobs.get(id);
    if (!job) return;
    job.wait?.resolve();
    job.wait = { ...Promise.withResolvers<void>(), pattern };
    const { promise } = job.wait;
    look(job);
    return promise;
  }

  async readJob({ job: id, onlyNew }: { job: string; onlyNew: boolean }) {
    const job = this.#jobs.get(id);
    if (!job) return null;
    const { isMatch = false } = job;
    job.wait?.resolve();
    job.wait = job.isMatch = undefined;
    return { output: job.output.read({ onlyNew }), isMatch };
  }

  async killJob({ job }: { job: string }): Promise<void> {
    this.#jobs.get(job)?.stop.abort(new Error("as you asked"));
  }

  /** Rejects only if the command does not start. */
  async #run(
    command: string,
    job: Job,
    call: CallContext,
    { timeoutMs, onStart }: { timeoutMs: number | null; onStart(): void },
  ): Promise<Omit<JobEnd, "job">> {
    const { signal } = job.stop;
    const clock = new Countdown(timeoutMs, () => job.stop.abort(new Error(`at its timeout of ${ms(timeoutMs ?? 0)}`)));
    let ending: CommandEnd = {};
    const onOutput = (bytes: Buffer) => {
      this.#supervisor.stream(call.span, job.output.append(bytes), { isJob: true });
      if (job.wait) job.wait.timer ??= setTimeout(look, MATCH_EVERY_MS, job);
      if (!job.output.isFull) return;
      look(job);
      job.output.trim();
    };
    const noteCommandEnd = (end: CommandEnd) => {
      ending = end;
    };
    const failure = await runCommand(command, { ...call, signal, noteCommandEnd }, onOutput, {
      onStart(left) {
        call.noteCommandEnd({ left });
        onStart();
      },
    }).finally(() => clock.stop());
    if (ending.exitStatus !== undefined) return { status: "exited", ...ending };
    return signal.aborted
      ? { status: "killed", reason: messageOf(signal.reason) }
      : { status: "exited", reason: failure, left: ending.left };
  }
}

function look(job: Job): void {
  const { wait } = job;
  if (!wait) return;
  clearTimeout(wait.timer);
  wait.timer = undefined;
  try {
    job.isMatch = job.output.match(wait.pattern);
    if (!job.isMatch) return;
    wait.resolve();
  } catch (error) {
    wait.reject(error);
  }
  job.wait = undefined;
}
