import { createJiti } from "jiti";
import { Type } from "typebox";
import { Value } from "typebox/value";
import { DelegateArguments } from "../../protocol/delegation.ts";
import { messageOf, UsageError } from "../../protocol/errors.ts";
import { redact, unredacted } from "../../protocol/secrets.ts";
import type { Workflow, WorkflowStep, WorkflowStepResult } from "../../protocol/workflow.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import type { AgentState } from "../state/state.ts";
import { endOf, type Outcome } from "./outcome.ts";

const Step = Type.Object(
  { key: Type.String({ minLength: 1 }), ...DelegateArguments.properties },
  { additionalProperties: false },
);

export async function loadWorkflow(file: string): Promise<Workflow> {
  const shape = 'export default async ({ task, delegate }) => (await delegate({ key: "only", task })).result;';
  // Compiled code would be cached in the project, where a sandboxed command could change it.
  const workflow = await createJiti(file, { moduleCache: false, fsCache: false })
    .import(file, { default: true })
    .catch((error) => {
      throw new UsageError(`The workflow ${file} does not load: ${messageOf(error)}`);
    });
  if (typeof workflow !== "function")
    throw new UsageError(`The workflow ${file} has no function as its default export. The smallest is:\n\n  ${shape}`);
  return workflow as Workflow;
}

/** Runs the user's function. It needs no state of its own: a step that has been taken is found again by its key. */
export async function pursueWorkflow(
  run: Run,
  { file, task }: { file: string; task: string },
  ownsProcess = false,
): Promise<Outcome> {
  const { state } = run.ledger;
  const steps = new Map<string | undefined, AgentState | Promise<AgentState>>(
    state.topLevel.map((agent) => [agent.key, agent]),
  );
  let isOver = false;

  const take = async (step: WorkflowStep): Promise<WorkflowStepResult> => {
    if (isOver || run.suspension.signal.aborted) return new Promise(() => {}); // The next resume takes it from here.
    const [fault] = Value.Errors(Step, step);
    if (fault)
      throw new UsageError(
        `delegate() needs a \`key\` and a \`task\`: ${fault.instancePath.slice(1) || "its argument"} ${fault.message}`,
      );
    const { key, agent: name = state.started.flags.agent ?? "general", isolation, schema } = step;
    if (!steps.has(key)) steps.set(key, createAgent(run, { key, name, task: step.task, isolation, schema }));
    const agent = (await steps.get(key)) as AgentState;
    // After a resume the agent comes from the journal, which has a placeholder where there was a key.
    const { secrets } = run.settings;
    if (redact(agent.task, secrets) !== redact(step.task, secrets))
      throw new UsageError(`The key "${key}" is used for two different tasks. Give each step a key of its own.`);
    const { status, result, earlierAnswers, cause, message, branch } = unredacted(await endOf(run, agent), secrets);
    await run.ledger.written();
    return {
      status,
      result: result ?? message ?? "",
      earlierAnswers,
      agent: agent.id,
      cause,
      branch,
    };
  };

  // A step that nobody awaits must not take the supervisor down when it is refused.
  const delegate = (step: WorkflowStep) => {
    const taken = take(step);
    taken.catch((error) => isOver || run.ledger.record({ type: "warning", message: messageOf(error) }));
    return taken;
  };

  try {
    // An unhandled rejection arrives here too. The listener stays, because the workflow's timers outlive it.
    const stray = new Promise<never>((_, reject) => ownsProcess && process.on("uncaughtException", reject));
    const result = await Promise.race([
      loadWorkflow(file).then((workflow) => workflow({ task: unredacted(task, run.settings.secrets), delegate })),
      stray,
    ]);
    return { status: "succeeded", result: typeof result === "string" ? result : JSON.stringify(result) };
  } catch (error) {
    return { status: "failed", message: `The workflow threw: ${messageOf(error)}` };
  } finally {
    isOver = true;
  }
}
