import { randomUUID } from "node:crypto";
import { Duplex, PassThrough, type Readable } from "node:stream";
import type { EventOf } from "../../../protocol/events.ts";
import type { WorkflowStep } from "../../../protocol/workflow.ts";
import { Child, nodeCommand, startGuard } from "../../../system/child.ts";
import { ChannelClosed, dispatch, Peer } from "../../../system/rpc.ts";
import type { Outcome } from "./outcome.ts";

/** What the supervisor asks of a workflow's process. */
export interface WorkflowMethods {
  /** Only sees that the module is a workflow. */
  load(workflow: { file: string }): Promise<void>;
  run(workflow: { file: string; task: string }): Promise<Outcome>;
  /** Resolves when the workflow has nothing to do but wait for steps, or after `limitMs`. */
  untilIdle(wait: { limitMs: number }): Promise<void>;
}

/** What that process asks of the supervisor. */
export interface StepMethods {
  delegate(step: WorkflowStep): Promise<StepEnd>;
}

export type StepEnd = Pick<
  EventOf<"agent.ended">,
  "agent" | "status" | "cause" | "earlierAnswers" | "refusedAnswers" | "branch"
> & {
  result: string;
};

const MAX_LINE_CHARACTERS = 1_000_000;

function forwardLines(stream: Readable, print: (lines: string) => void): void {
  let rest = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const text = rest + chunk;
    const end = rest.length > MAX_LINE_CHARACTERS ? text.length : text.lastIndexOf("\n");
    if (end !== -1) print(text.slice(0, end));
    rest = text.slice(end + 1);
  });
  stream.on("close", () => rest && print(rest));
}

/** A workflow's code, apart from the supervisor. A thread would not do: one that waits in `execSync` cannot be ended. */
export class WorkflowProcess {
  readonly #child: Child;
  readonly #guard: Child;
  readonly #peer: Peer<WorkflowMethods>;

  constructor(run: string, steps: Partial<StepMethods>, cwd?: string) {
    const { env } = process;
    // Code that never yields would not notice that its supervisor has died.
    const mark = `BROOD_WORKFLOW_${randomUUID().slice(0, 8)}`;
    this.#guard = startGuard(run, mark, env);
    this.#child = new Child(run, nodeCommand("workflow-main.js"), {
      cwd,
      env: { ...env, [mark]: "1" },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    const [, stdout, stderr, channel] = this.#child.process.stdio ?? [];
    // Through `console`, which the command keeps away from its results.
    if (stdout) forwardLines(stdout, console.log);
    if (stderr) forwardLines(stderr, console.error);
    this.#peer = new Peer(channel instanceof Duplex ? channel : new PassThrough().destroy(), (method, params) =>
      dispatch(steps, method, params),
    );
  }

  load(file: string): Promise<void> {
    return this.#peer.rpc("load", { file }).catch((error) => this.#explain(error));
  }

  run(file: string, task: string): Promise<Outcome> {
    return this.#peer.rpc("run", { file, task }).catch((error) => this.#explain(error));
  }

  untilIdle(limitMs: number): Promise<void> {
    return this.#peer.rpc("untilIdle", { limitMs });
  }

  /** Ends it with all that it has started. */
  async end(): Promise<void> {
    this.#peer.close(); // First, so that it cannot take the run's end for the failure of a step, and act on that.
    await this.#child.end();
    await this.#guard.kill();
  }

  async #explain(error: unknown): Promise<never> {
    if (!(error instanceof ChannelClosed)) throw error;
    throw new Error(await this.#child.describeExit("The workflow's process"));
  }
}
