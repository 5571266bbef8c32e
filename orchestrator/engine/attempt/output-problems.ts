import type { EventOf } from "../../../protocol/events.ts";
import type { Failure } from "../../../protocol/failure.ts";
import { isFinished } from "../../../state/display-state.ts";
import { repeatsOf } from "../../../state/repetition.ts";
import type { Letter } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import { validateAnswer } from "../agent/answer-schema.ts";
import type { Attempt } from "./attempt.ts";

const NO_CALL =
  "Nothing ran: your tool call could not be read as one. Make it again, through the tool-calling interface.";

export interface Notice {
  topic: NonNullable<EventOf<"message.delivered">["topic"]>;
  text: string;
}

/** A failure that lies in what the agent itself has done. `nudge` is what to tell it, if telling it can help. */
export type OutputProblem = Failure & { nudge?: Notice };

/** What the check against its schema found in each answer. A check can be slow, and an answer is looked at many times. */
const validationErrors = new WeakMap<object, string | undefined>();

/** Whether `checkAnswer` must come before `findProblem` can judge the agent's answer. */
export const isCheckDue = (agent: Attempt["agent"]) =>
  agent.answer !== undefined && agent.schema !== undefined && isFinished(agent) && !validationErrors.has(agent.answer);

export async function checkAnswer({ agent: { answer, schema }, signal }: Attempt): Promise<void> {
  if (!answer || !schema) return;
  const validationError = await validateAnswer(answer.text, schema, signal);
  if (!signal.aborted) validationErrors.set(answer, validationError);
}

export function findProblem({ run, agent, definition }: Attempt, letters: Letter[]): OutputProblem | undefined {
  const { work } = agent;
  const worktree = worktreeOf(agent);
  if (worktree?.setup?.passed === false)
    return { cause: "setup", message: `worktreeSetup failed:\n${worktree.setup.output}` };
  if (letters.some(({ from }) => from === "person" || from === "parent")) return undefined; // New orders, new limits.

  const problem = agent.answer
    ? letters.length === 0 || !isFinished(agent)
      ? problemInAnswer(agent)
      : undefined
    : loopIn(work, run.settings.limits.repeats);
  const needsAnotherTurn = !agent.answer || letters.length > 0 || problem;
  if (needsAnotherTurn && work.turns >= definition.turns)
    return { cause: "turns", message: `The agent used all of its ${definition.turns} turns` };
  return problem;
}

function problemInAnswer({ answer }: Attempt["agent"]): OutputProblem | undefined {
  if (answer?.cutOff) {
    const text = "Your reply was cut off. Go on from exactly where it stopped.";
    return { cause: "length", message: "The answer was cut off", nudge: { topic: "length", text } };
  }
  if (answer?.callAsText) {
    const text = `${NO_CALL} If you only meant to quote a call, give your whole answer again, with the call in a code block after a sentence that says what it is.`;
    return { cause: "malformed", message: "The model wrote a tool call as text", nudge: { topic: "malformed", text } };
  }
  const validationError = answer && validationErrors.get(answer);
  if (validationError) {
    const text = `Your answer does not fit its schema: ${validationError}. Answer again, with the JSON alone.`;
    return {
      cause: "schema",
      message: `The answer does not fit the schema: ${validationError}`,
      nudge: { topic: "schema", text },
    };
  }
  const objection = answer?.stopHooks?.blocked;
  if (objection !== undefined) {
    const text = `You are not done: a hook keeps you from stopping. Do what it asks, then give your whole answer again.\n\n${objection}`;
    const message = `A hook keeps the agent from stopping:\n${objection.slice(-2000).toWellFormed()}`;
    return { cause: "hook", message, nudge: { topic: "hook", text } };
  }
  if (answer?.verified?.isInterrupted) {
    const text = `A person interrupted the check of your work. It runs again after your next answer.\n\n${answer.verified.output}`;
    return { cause: "verify", message: "The verify command was interrupted", nudge: { topic: "interrupt", text } };
  }
  if (answer?.verified?.passed === false) {
    const text = `You are not done: the check of your work failed. Fix the cause, then answer again.\n\n${answer.verified.output}`;
    return {
      cause: "verify",
      message: `The verify command failed:\n${answer.verified.output.slice(-2000).toWellFormed()}`,
      nudge: { topic: "verify", text },
    };
  }
  return undefined;
}

function loopIn({ repetition, notices }: Attempt["agent"]["work"], limit: number): OutputProblem | undefined {
  const repeats = repeatsOf(repetition);
  if (repeats < 2 || repeats < limit * (1 + (notices.loop ?? 0))) return undefined;
  const text = `You have made the same calls with the same results ${repeats} times. Try another way, or answer with what is in your way. If you go on like this you will be stopped.`;
  return {
    cause: "loop",
    message: `The agent made the same calls with the same results ${repeats} times`,
    nudge: { topic: "loop", text },
  };
}

/** A request whose reply was of no use is not paid for again as it was: the model is told what went wrong. */
export function nudgeAfterFailure({ failures: { nudge } }: Attempt["agent"]): Notice | undefined {
  if (!nudge) return undefined;
  if (nudge.cause === "malformed") return { topic: "malformed", text: NO_CALL };
  if (nudge.cause === "loop")
    return {
      topic: "repeat",
      text: "Your last reply kept repeating itself, and was dropped. Take the next step, briefly.",
    };
  return nudge.detail === "thinking"
    ? {
        topic: "empty",
        text: "You reached your output limit while still thinking. Think less, and take the next step.",
      }
    : { topic: "empty", text: "Your last reply was empty. Go on with the task, or give your answer if it is done." };
}
