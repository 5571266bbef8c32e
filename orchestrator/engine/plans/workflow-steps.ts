import { isDeepStrictEqual } from "node:util";
import { Type } from "typebox";
import { Value } from "typebox/value";
import { DelegateArguments } from "../../../protocol/delegation.ts";
import type { WorkflowStep } from "../../../protocol/workflow.ts";
import type { AgentState } from "../../../state/state.ts";
import { UsageError } from "../../../system/errors.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import type { StepEnd } from "./workflow-process.ts";
import type { StepRetries } from "./workflow-retries.ts";

/** Also the most calls with one key. */
const MAX_STEPS = 10_000;

const Step = Type.Object(
  { key: Type.String({ minLength: 1 }), ...DelegateArguments.properties },
  { additionalProperties: false },
);

/** A workflow's steps. They need no state of their own: one that has been taken is found again by its key. */
export class Steps {
  readonly #run: Run;
  readonly #agents: Map<string | undefined, AgentState | Promise<AgentState>>;
  readonly #calls = new Map<string, number>();
  /** By agent. `RunWriter.until` would look at every open step after each event. */
  readonly #ends = new Map<string, PromiseWithResolvers<void>>();
  readonly #retries: StepRetries;
  readonly #onExcess: (message: string) => void;

  /** A limit ends the workflow by `onExcess`, since a loop could catch a rejection and go on for ever. */
  constructor(run: Run, retries: StepRetries, onExcess: (message: string) => void) {
    this.#run = run;
    this.#retries = retries;
    this.#onExcess = onExcess;
    this.#agents = new Map(run.writer.state.topLevel.map((agent) => [agent.key, agent]));
    run.writer.on("event", (event) => {
      if (event.type !== "agent.ended") return;
      this.#ends.get(event.agent)?.resolve();
      this.#ends.delete(event.agent);
    });
  }

  take(step: WorkflowStep): Promise<StepEnd> {
    this.#retries.noteTraffic();
    return this.#take(step).finally(() => this.#retries.noteTraffic());
  }

  async #take(step: WorkflowStep): Promise<StepEnd> {
    const { writer } = this.#run;
    const [problem] = Value.Errors(Step, step);
    if (problem)
      throw new UsageError(
        `delegate() needs a \`key\` and a \`task\`: ${problem.instancePath.slice(1) || "its argument"} ${problem.message}`,
      );
    this.#count(step.key);
    const agent = await this.#agentFor(step);
    this.#nameUnusedArguments(step, agent);
    await this.#retries.retryIfDue(agent);
    while (!agent.ended) {
      const end = this.#ends.get(agent.id) ?? Promise.withResolvers();
      this.#ends.set(agent.id, end);
      await end.promise;
    }
    const { status, result, earlierAnswers, refusedAnswers, cause, message, branch } = agent.ended;
    await writer.written();
    return { status, result: result ?? message ?? "", earlierAnswers, refusedAnswers, agent: agent.id, cause, branch };
  }

  #count(key: string): void {
    const calls = (this.#calls.get(key) ?? 0) + 1;
    this.#calls.set(key, calls);
    if (calls > MAX_STEPS)
      this.#stop(
        `The workflow has asked for its step "${key}" over ${MAX_STEPS} times. Give each round of a loop its own key.`,
      );
    if (this.#calls.size > MAX_STEPS) this.#stop(`The workflow has over ${MAX_STEPS} steps. Split it, or use a batch.`);
  }

  #stop(message: string): never {
    this.#onExcess(message);
    throw new UsageError(message);
  }

  async #agentFor({
    key: written,
    task,
    agent: given,
    isolation,
    schema,
    ...options
  }: WorkflowStep): Promise<AgentState> {
    const { writer } = this.#run;
    const key = writer.redact(written); // As a resume finds it in the journal.
    const name = given ?? writer.state.started.flags.agent ?? "general";
    const found = this.#agents.get(key) ?? createAgent(this.#run, { key, name, task, isolation, schema, options });
    this.#agents.set(key, found);
    const agent = await found;
    if (writer.redact(agent.task) !== writer.redact(task))
      throw new UsageError(`The key "${key}" is used for two different tasks. Give each step a key of its own.`);
    return agent;
  }

  #nameUnusedArguments(step: WorkflowStep, agent: AgentState): void {
    const { writer } = this.#run;
    const isAnother =
      (step.agent && step.agent.toLowerCase() !== agent.name.toLowerCase()) ||
      (step.isolation && !agent.isIsolated) ||
      step.maxTokens !== agent.maxTokens ||
      Boolean(step.cwd) !== (agent.cwd !== undefined) ||
      (step.model?.includes("/") && step.model !== agent.givenModel) ||
      (step.schema && !isDeepStrictEqual(step.schema, agent.schema));
    const messages = [
      step.background && "`background` has no effect in a workflow: a step runs beside others until it is awaited.",
      step.context === "fork" && "`context` has no effect in a workflow, which has no conversation to fork.",
      isAnother && `The step "${step.key}" keeps the agent and the options that it was first given.`,
    ];
    for (const message of messages) if (message) writer.warnOnce({ message });
  }
}
