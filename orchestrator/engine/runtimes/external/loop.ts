import { Failed } from "../../../../protocol/failure.ts";
import type { Stay } from "../runtime.ts";
import type { Guest } from "./adapter.ts";
import type { Errands } from "./command-runner.ts";
import { GO_ON, openingOf } from "./prompts.ts";
import type { Recorder } from "./recorder.ts";

interface Opened extends Stay {
  remembers: boolean;
  recorder: Recorder;
  errands: Errands;
}

/** The agent loop for another program. Like a worker's it decides nothing: after each turn the supervisor names the next step. */
export async function runGuest(guest: Guest, opened: Opened): Promise<void> {
  const { assignment, supervision, hosting, recorder, errands } = opened;
  let unsaid = openingOf(assignment.conversation, opened.remembers);
  let modelAskedFor: string | undefined;

  /** Returns whether the agent can go on. */
  const chooseModel = async () => {
    const wanted = hosting.wantedModel;
    if (!wanted || wanted.name === modelAskedFor) return true;
    modelAskedFor = wanted.name;
    const refusal = await guest.useModel(wanted.name);
    if (refusal === undefined) return true;
    const message = `Agent ${assignment.agent} cannot use the model ${wanted.name}: ${refusal}`;
    if (wanted.isFallback) await recorder.refuseModel(wanted.name, message);
    else if (wanted.mayInherit) await supervision.warn({ message: `${message}. It keeps its own.` });
    else throw new Failed({ cause: "setup", message });
    return !wanted.isFallback;
  };

  for (;;) {
    const step = await supervision.next({ tokens: 0 });
    if (step.kind === "stop") return;
    if (step.kind === "command") await errands.run(step);
    else if (step.kind === "compact") await guest.compact(step.instructions);
    else {
      unsaid.push(...recorder.takeNotes(), ...step.messages.map(({ text }) => text));
      if (!(await chooseModel())) continue;
      const text = unsaid.join("\n\n") || (guest.isAtWork ? "" : GO_ON);
      unsaid = [];
      await guest.advance(text);
    }
  }
}
