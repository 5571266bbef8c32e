import { heldBy, type Tokens } from "../protocol/usage.ts";
import { askModel } from "./models/ask.ts";
import type { ModelRequest } from "./models/request.ts";
import type { Supervisor } from "./supervisor.ts";

/** Sends an agent's latest request again whenever the supervisor says so, beside the loop, which never waits for it. */
export class Refreshes {
  readonly #supervisor: Supervisor;
  readonly #stop = new AbortController();
  /** One at a time: those of a request begin when the last of the request before it has ended. */
  #last = Promise.resolve();

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  keepWarm(of: string, request: ModelRequest, tokens: Tokens): void {
    if (!request.model.cacheTtlMs || heldBy(tokens) === 0) return;
    // The supervisor refuses a call only when the attempt is over, and has then ended the open refresh itself.
    this.#last = this.#last.then(() => this.#refresh(of, request, tokens)).catch(() => {});
  }

  [Symbol.dispose](): void {
    this.#stop.abort();
  }

  async #refresh(of: string, request: ModelRequest, counted: Tokens): Promise<void> {
    const { rpc } = this.#supervisor;
    const stop = this.#stop.signal;
    while (!stop.aborted) {
      const grant = await rpc("startRefresh", { of, tokens: counted });
      if (!grant) return;
      const { tokens, cost, responseModel, failure } = await askModel({
        ...request,
        isRefresh: true,
        silenceMs: grant.timeoutMs,
        progressMs: grant.timeoutMs,
        // A signal of its own, since a request never takes its listener off.
        signal: AbortSignal.any([stop]),
        onContent() {},
        queueMoved: undefined,
      });
      // By now the worker may serve another agent.
      if (stop.aborted) return;
      // So short a reply often has nothing in it.
      const real = failure?.cause === "empty" ? undefined : failure;
      await rpc("endRefresh", { span: grant.span, tokens, cost, responseModel, failure: real });
    }
  }
}
