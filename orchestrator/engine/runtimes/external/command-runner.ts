import { Failed, type Failure } from "../../../../protocol/failure.ts";
import type { Step } from "../../../../protocol/supervision.ts";
import { forkOf } from "../../../../state/conversation.ts";
import type { AttemptContext, Runtime, Worker } from "../runtime.ts";

/** Runs the user's own commands, such as `verify` and hooks, for an external agent: each in a borrowed worker that takes one step. */
export class CommandRunner {
  isRunning = false;
  readonly #own: Runtime;
  readonly #context: AttemptContext;
  #worker?: Worker;

  constructor(own: Runtime, context: AttemptContext) {
    this.#own = own;
    this.#context = context;
  }

  async run(step: Step & { kind: "command" | "hooks" }): Promise<void> {
    const { assignment, supervision, external } = this.#context;
    const done = Promise.withResolvers<Failure | undefined>();
    const next = async (): Promise<Step> => {
      this.isRunning = !this.isRunning;
      if (this.isRunning) return step;
      done.resolve(undefined);
      return { kind: "stop" };
    };
    // Hooks get a transcript. It has no open call, which the worker would run.
    const conversation = step.kind === "hooks" ? forkOf(external.events(), "This call has no result yet.").history : [];
    const bare = { ...assignment, conversation, extensions: [], mcpServers: {}, unavailableServers: {} };
    this.#worker = this.#own.start({
      assignment: bare,
      supervision: { ...supervision, next },
      external,
      fail: done.resolve,
    });
    const failure = await done.promise;
    if (failure) throw new Failed(failure);
    await this.end({ finished: true });
  }

  interrupt(spans: string[]): void {
    this.#worker?.interrupt?.(spans);
  }

  async end(how = { finished: false }): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    await worker?.dismiss(how);
  }
}
