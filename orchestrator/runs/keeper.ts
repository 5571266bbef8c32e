import { setTimeout as sleep } from "node:timers/promises";
import { redact, type Secrets } from "../../protocol/secrets.ts";
import { quoteCommand } from "../../state/calls.ts";
import { messageOf } from "../../system/errors.ts";
import { KeptWorkers } from "../engine/jobs/kept-workers.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { ServiceContext } from "./context.ts";

const TRIES = 20;
const RETRY_MS = 100;

/** Keeps what a conversation's lead leaves running, from one start of its run to the next. */
export class Keeper {
  /** Called when a job's end has been recorded while the run was not live. */
  onJobEnd?: () => void;
  readonly #workers = new KeptWorkers();
  #run?: { context: ServiceContext; id: string; secrets: Secrets };
  #writing = Promise.resolve();

  constructor() {
    this.#workers.jobs.onUnrecorded = () => this.#write();
  }

  /** The end of each kept job's output, by the job's id. */
  get jobOutput(): Record<string, string> {
    return redact(this.#workers.jobs.tailsOf("1"), this.#run?.secrets ?? {});
  }

  /** Resolves when it does not hold the run, which it does for a moment to record a job's end. */
  idle(): Promise<void> {
    return this.#writing;
  }

  /** For a start of this run. */
  async workersFor(context: ServiceContext, id: string, secrets: Secrets): Promise<KeptWorkers> {
    if (this.#run && this.#run.id !== id) await this.release();
    this.#run = { context, id, secrets };
    return this.#workers;
  }

  /** For when no start is live: stops it all, and resolves to the commands that were still running. It can be used again. */
  async release(): Promise<string[]> {
    const commands = await this.#workers.endAll();
    const text = `The conversation was closed, which stopped what you had left running: ${commands.map(quoteCommand).join(", ")}`;
    this.#write(commands.length > 0 ? text : undefined);
    await this.#writing;
    this.#workers.jobs.forgetUnrecorded();
    return commands;
  }

  /** What cannot be recorded now is left to the next start. */
  #write(message?: string): void {
    const [run, { jobs }] = [this.#run, this.#workers];
    if (!run) return;
    const record = async (writer: RunWriter) => {
      writer.secrets = run.secrets;
      jobs.recordIn(writer);
      jobs.recordIn(undefined);
      if (message) writer.record({ type: "message.queued", agent: "1", from: "brood", topic: "job", text: message });
      return true;
    };
    const write = async () => {
      const { withWriter } = await import("./offline.ts");
      for (let tries = 0; tries < TRIES && (message || jobs.hasUnrecorded); tries++) {
        if (await withWriter(run.context, run.id, record)) return this.onJobEnd?.();
        await sleep(RETRY_MS);
      }
    };
    this.#writing = this.#writing
      .then(write)
      .catch((error) => run.context.warn(`A job's end was not recorded: ${messageOf(error)}`));
  }
}
