import type { JobEnd, JobMethods, Survivors } from "../../../protocol/jobs.ts";
import { limitOutput, MAX_BYTES } from "../../../protocol/result-limit.ts";
import type { Supervision } from "../../../protocol/supervision.ts";
import { endProcesses, findProcesses } from "../../../system/processes.ts";
import { asShown } from "../../../system/text/terminal-text.ts";
import type { RunWriter } from "../../store/run-writer.ts";

const TAIL_CHARACTERS = 16 * 1024;
/** Of ended jobs: the outputs that wait in memory for a hook, and the processes that they left. */
const MAX_REMEMBERED = 64;

interface LiveJob {
  agent: string;
  id: string;
  host: JobMethods;
  /** Whether a hook must see its output before any of it is stored. */
  isFiltered: boolean;
  tail: string;
  /** For a call that waits for it. */
  onOutput?: (text: string) => void;
}

type Output = Pick<JobEnd, "output" | "earlierOutput">;

/** What the journal cannot say of a run's jobs: where they run, and what they print. It may outlive a start of the run. */
export class LiveJobs {
  /** Told of an end that comes while no writer is attached. */
  onUnrecorded?: () => void;
  /** By the span of the call that started it. */
  readonly #jobs = new Map<string, LiveJob>();
  readonly #unstored = new Map<string, Output>();
  readonly #left = new Map<string, Survivors>();
  #unrecorded: { job: LiveJob; end: JobEnd }[] = [];
  #writer?: RunWriter;

  get hasUnrecorded(): boolean {
    return this.#unrecorded.length > 0;
  }

  /** Ends go to this writer from now on, and so do those that have waited. With none, they wait. */
  recordIn(writer: RunWriter | undefined): void {
    this.#writer = writer;
    if (writer) for (const { job, end } of this.#unrecorded.splice(0)) this.#record(writer, job, end);
  }

  add(span: string, job: LiveJob): void {
    this.#jobs.set(span, job);
  }

  find(agent: string, id: string): LiveJob | undefined {
    return this.#entryOf(agent, id)?.[1];
  }

  hasAnyOn(host: JobMethods | undefined): boolean {
    return this.#jobs.values().some((job) => job.host === host);
  }

  /** What an agent's worker reports of its jobs. It is heard after its attempt too, for as long as they are here. */
  methodsFor(agent: string): Pick<Supervision, "streamJob" | "endJob"> {
    return {
      streamJob: async ({ span, text }) => {
        const job = this.#jobs.get(span);
        if (job) job.tail = (job.tail + text).slice(-TAIL_CHARACTERS);
        job?.onOutput?.(text);
      },
      endJob: async (end) => this.#end(agent, end),
    };
  }

  forgetUnrecorded(): void {
    this.#unrecorded = [];
    this.#unstored.clear();
    this.#left.clear();
  }

  /** By the job's id. */
  tailsOf(agent: string | undefined): Record<string, string> {
    const own = this.#jobs.values().filter((job) => job.agent === agent);
    return Object.fromEntries(own.map(({ id, tail }) => [id, tail.toWellFormed()]));
  }

  /** The output of an ended job, if that could not be stored and is still here. */
  unstoredOutput(agent: string, id: string): Output | undefined {
    return this.#unstored.get(`${agent} ${id}`);
  }

  /** Stops what an ended job's shell had started with `&`, and resolves to whether any of that still ran. */
  async stopLeft(agent: string, id: string): Promise<boolean> {
    const left = this.#left.get(`${agent} ${id}`);
    if (!left || findProcesses(left).length === 0) return false;
    await endProcesses(left);
    return true;
  }

  /** The first end of a job stands. */
  #end(agent: string, { left, ...end }: JobEnd): void {
    const [span, job] = this.#entryOf(agent, end.job) ?? [];
    if (!span || !job) return;
    this.#jobs.delete(span);
    if (left) remember(this.#left, `${agent} ${job.id}`, left);
    if (this.#writer) this.#record(this.#writer, job, end);
    else {
      this.#unrecorded.push({ job, end });
      this.onUnrecorded?.();
    }
  }

  /** For the jobs of a worker that is gone, or about to be. Only the end of their output has come here. */
  endAllOn(host: JobMethods | undefined, why: Pick<JobEnd, "status" | "reason">): void {
    for (const job of this.#jobs.values())
      if (job.host === host) this.#end(job.agent, { job: job.id, ...why, output: lastWordsIn(job.tail) });
  }

  #record(
    writer: RunWriter,
    { agent, id, isFiltered }: LiveJob,
    { output = "", earlierOutput = "", ...end }: JobEnd,
  ): void {
    if (writer.state.agents.get(agent)?.jobs.get(id)?.ended) return;
    const store = { outputFolder: writer.paths.output, secrets: writer.secrets };
    const limit = (text: string) => (isFiltered ? endOfText(text) : limitOutput(writer.redact(text), store));
    const outputs = { output: limit(output), earlierOutput: limit(earlierOutput) || undefined };
    if (isFiltered) remember(this.#unstored, `${agent} ${id}`, outputs);
    writer.record({ type: "job.ended", agent, ...end, ...(!isFiltered && outputs) });
  }

  #entryOf(agent: string, id: string) {
    return this.#jobs.entries().find(([, job]) => job.agent === agent && job.id === id);
  }
}

function remember<Value>(latest: Map<string, Value>, key: string, value: Value): void {
  latest.set(key, value);
  for (const old of latest.keys().take(Math.max(0, latest.size - MAX_REMEMBERED))) latest.delete(old);
}

const endOfText = (text: string) =>
  text.length > MAX_BYTES ? `[Only the end is kept.]\n${text.slice(-MAX_BYTES).toWellFormed()}` : text;

/** A tail may begin inside a secret, which would then not be known for one. */
function lastWordsIn(tail: string): string {
  if (tail.length < TAIL_CHARACTERS) return asShown(tail);
  return `[Only the end is kept.]\n${asShown(tail.slice(TAIL_CHARACTERS / 2).replace(/^\S+/, ""))}`;
}
