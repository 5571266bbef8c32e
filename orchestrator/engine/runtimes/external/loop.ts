import { Failed } from "../../../../protocol/failure.ts";
import type { AttemptContext } from "../runtime.ts";
import type { ExternalAgent, Memory } from "./adapter.ts";
import type { CommandRunner } from "./command-runner.ts";
import { openingOf } from "./prompts.ts";
import type { Recorder } from "./recorder.ts";
import { GO_ON } from "./stops.ts";

interface Opened extends AttemptContext {
  memory: Memory;
  recorder: Recorder;
  commandRunner: CommandRunner;
}

/** The agent loop for another program. Like a worker's it decides nothing: after each turn the supervisor names the next step. */
export async function runExternalLoop(agent: ExternalAgent, opened: Opened): Promise<void> {
  const { assignment, supervision, external, recorder, commandRunner } = opened;
  let unsaid = openingOf(assignment.conversation, opened.memory);
  let modelAskedFor: string | undefined;

  /** Returns whether the agent can go on. */
  const chooseModel = async () => {
    const wanted = external.wantedModel;
    if (!wanted || wanted.name === modelAskedFor) return true;
    modelAskedFor = wanted.name;
    const refusal = await agent.useModel(wanted.name);
    if (refusal === undefined) return true;
    const message = `Agent ${assignment.agent} cannot use the model ${wanted.name}: ${refusal}`;
    if (wanted.isFallback) await recorder.refuseModel(wanted.name, message);
    else if (wanted.mayInherit) await supervision.warn({ message: `${message}. It keeps its own.` });
    else throw new Failed({ cause: "setup", message });
    return !wanted.isFallback;
  };

  // While the supervisor is asked for a step, nobody follows a program that goes on by itself.
  let isAsking = false;
  let rested: Promise<void> | undefined;
  const rest = () => {
    rested = Promise.resolve(rested).then(() => agent.restIfDue?.());
    rested.catch(() => {}); // It is awaited with the step.
    return rested;
  };
  external.onPause((how) => {
    const delay = agent.notePause();
    if (delay && how === "paused") external.tell(`Agent ${assignment.agent} cannot be paused at once: ${delay}`);
    if (isAsking) void rest();
  });
  const nextStep = async () => {
    await rest();
    isAsking = true;
    const step = await supervision.next({ tokens: 0 });
    isAsking = false;
    if (step.kind !== "stop") await rest();
    return step;
  };

  for (;;) {
    const step = await nextStep();
    if (step.kind === "stop") return;
    if (step.kind === "command" || step.kind === "hooks") await commandRunner.run(step);
    else if (step.kind === "compact") await agent.compact(step.instructions);
    else {
      const hasOrders = step.messages.some(({ from }) => from === "person" || from === "parent");
      unsaid.push(...recorder.takeNotes(hasOrders), ...step.messages.map(({ text }) => text));
      if (!(await chooseModel())) continue;
      const text = unsaid.join("\n\n") || (agent.isAtWork ? "" : GO_ON);
      if (await agent.advance(text)) unsaid = [];
    }
  }
}
