import { Failed } from "../../../../protocol/failure.ts";
import type { Step } from "../../../../protocol/supervision.ts";
import type { Runtime, Stay, Worker } from "../runtime.ts";

/** Runs the user's own commands, such as `verify`, for a guest: each in a borrowed worker that takes one step. */
export class Errands {
  isRunning = false;
  readonly #own: Runtime;
  readonly #stay: Stay;
  #worker?: Worker;

  constructor(own: Runtime, stay: Stay) {
    this.#own = own;
    this.#stay = stay;
  }

  async run(step: Step & { kind: "command" }): Promise<void> {
    const { assignment, supervision, hosting } = this.#stay;
    const done = Promise.withResolvers<undefined>();
    const next = async (): Promise<Step> => {
      this.isRunning = !this.isRunning;
      if (this.isRunning) return step;
      done.resolve(undefined);
      return { kind: "stop" };
    };
    const bare = { ...assignment, conversation: [], extensions: [], mcpServers: {}, unavailableServers: {} };
    this.#worker = this.#own.start({ assignment: bare, supervision: { ...supervision, next }, hosting });
    const failure = await Promise.race([done.promise, this.#worker.failed]);
    if (failure) throw new Failed(failure);
    await this.end({ finished: true });
  }

  async end(how = { finished: false }): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    await worker?.dismiss(how);
  }
}
