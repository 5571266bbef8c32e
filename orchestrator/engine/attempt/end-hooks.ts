import { type HookVerdict, haltOf, hookFailure, type Moment } from "../../../protocol/command-hooks.ts";
import { isFinished } from "../../../state/display-state.ts";
import { lettersDue } from "../../../state/inbox.ts";
import { recover } from "../agent/recover.ts";
import type { Attempt } from "./attempt.ts";

/** Records what the hooks of a moment have said, and acts on what cannot wait for the agent's next step. */
export function endHooks({ run, agent }: Attempt, moment: Moment, { context, blocked, halted }: HookVerdict): void {
  const letter = moment.kind === "prompt" ? moment.letter : undefined;
  // To halt an agent that is about to stop is to let it, whatever another hook wants.
  const refusal = moment.kind === "stop" && halted !== undefined ? undefined : (halted ?? blocked);
  run.writer.record({ type: "hooks.ended", agent: agent.id, moment: moment.kind, letter, context, blocked: refusal });
  const warn = (message: string) => run.writer.record({ type: "warning", agent: agent.id, message });
  const fail = (message: string) => void recover(run, agent, hookFailure(message));

  if (halted !== undefined) (moment.kind === "stop" ? warn : fail)(haltOf(agent.id, halted).message);
  else if (blocked === undefined || moment.kind !== "prompt") return;
  else if (letter === undefined) fail(`A hook refused the task, so no model saw it: ${blocked}`);
  else {
    // An agent that was woken for this message alone must not succeed with its old answer.
    const hasOtherWork = !isFinished(agent) || !agent.answer?.isGiven || lettersDue(agent).length > 0;
    (hasOtherWork ? warn : fail)(`A hook refused your message to agent ${agent.id}, so no model saw it: ${blocked}`);
  }
}
