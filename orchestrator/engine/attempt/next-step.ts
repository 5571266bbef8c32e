import { CROWDED_WINDOW } from "../../../protocol/compaction.ts";
import type { Message } from "../../../protocol/conversation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { ContextSize, Step } from "../../../protocol/supervision.ts";
import { lettersDue } from "../../../state/inbox.ts";
import type { Letter } from "../../../state/state.ts";
import { descendantsOf, hasLiveDescendant } from "../../../state/tree.ts";
import { modelOf, whereOf } from "../agent/profile.ts";
import { recover } from "../agent/recover.ts";
import { declineQuestions, stuckAskers } from "../delegation/questions.ts";
import { reportOf } from "../delegation/report.ts";
import { UNTIL_CALLS_END } from "../suspension.ts";
import { type Attempt, untilOver } from "./attempt.ts";
import { chooseMove, type Move, needsCompaction } from "./choose-move.ts";
import { dueInstructions } from "./due-instructions.ts";
import { backoff, waitForServer, waitForUnpause } from "./model-requests.ts";
import { updatesFor, warningsFor } from "./notices.ts";
import { checkAnswer, nudgeAfterFailure, type OutputProblem } from "./output-problems.ts";
import { setUpStep } from "./set-up.ts";

/** What an agent does next. Anything may change during a wait, so after each one the state is read anew. */
export async function nextStep(attempt: Attempt, size: ContextSize): Promise<Step> {
  const setUp = await setUpStep(attempt);
  if (setUp) return setUp;
  while (!attempt.signal.aborted) {
    const step = await makeMove(attempt, chooseMove(attempt), size);
    if (step) return step;
  }
  return { kind: "stop" };
}

/** A move that is no step for the worker has changed the state, or waited for it to change. */
function makeMove(attempt: Attempt, move: Move, size: ContextSize): Step | Promise<void> | undefined {
  const { run, agent, slot, signal } = attempt;
  switch (move.kind) {
    case "waitForChildren":
      slot.release();
      declineQuestions(run.writer, stuckAskers(agent, descendantsOf(agent)));
      return run.writer.until(() => lettersDue(agent).length > 0 || !hasLiveDescendant(agent), signal);
    case "waitForUnpause":
      return waitForUnpause(attempt);
    case "failBudget": {
      const { id, spentTokens, maxTokens } = move.owner;
      const message = `The agent has used ${spentTokens} tokens, and its maxTokens is ${maxTokens}`;
      return void run.writer.record({ type: "agent.ending", agent: id, status: "failed", cause: "budget", message });
    }
    case "checkAnswer":
      return checkAnswer(attempt);
    case "recover":
      return void recover(run, agent, move.failure);
    case "succeed":
      return void run.writer.record({ type: "agent.ending", agent: agent.id, status: "succeeded" });
    case "waitForStop":
      slot.release();
      return untilOver(attempt);
    case "acquireSlot":
      return slot.acquire();
    case "verify": {
      // In a folder that a model chose, the same command could mean a check that the model wrote.
      const { cwd, baseFolder } = whereOf(run, agent);
      return {
        kind: "command",
        tool: "verify",
        command: move.command,
        cwd: cwd === baseFolder ? undefined : baseFolder,
      };
    }
    case "hooks":
      return move;
    case "suspend":
      return void run.suspension.begin(move.failure, UNTIL_CALLS_END);
    case "request":
      return prepareRequest(attempt, move, size);
  }
}

function prepareRequest(
  attempt: Attempt,
  { letters, problem }: Move & { kind: "request" },
  size: ContextSize,
): Step | Promise<void> | undefined {
  const { run, agent, definition } = attempt;
  const { tokens, floor = 0 } = size;
  // Another runtime brings its own model, and makes room in its context by itself.
  const own = definition.runtime ? undefined : modelOf(run, agent);
  const model = own?.name ?? agent.fallbackModel ?? agent.model ?? definition.runtime ?? "";
  const wait = own ? waitForServer(attempt, own) : backoff(attempt, model);
  if (wait) return wait;
  if (own) run.models.widen(own, floor / CROWDED_WINDOW);
  const window = own && run.models.current(own).contextWindow;

  if (window && needsCompaction(agent, size, window)) {
    const message = `The context holds about ${tokens} of ${window} tokens`;
    run.writer.record({ type: "recovery", agent: agent.id, cause: "overflow", action: "compact", message });
  }
  if (agent.compaction) {
    // A server that has refused this conversation has less room than its size, whatever the settings say.
    const ceiling = Math.min(agent.failures.overflows > 0 ? tokens : Infinity, window ?? Infinity);
    return { kind: "compact", ceiling, ...agent.compaction };
  }

  if (problem && problem.nudge?.topic !== "interrupt" && recover(run, agent, problem) !== "nudge") return undefined;
  return { kind: "reply", messages: deliver(attempt, letters, problem, window), model, window };
}

function deliver(attempt: Attempt, letters: Letter[], problem?: OutputProblem, window?: number): Message[] {
  const { writer } = attempt.run;
  const messages: Message[] = [];
  const say = (message: Pick<EventOf<"message.delivered">, "from" | "text" | "id" | "topic">) => {
    writer.record({ type: "message.delivered", agent: attempt.agent.id, ...message });
    messages.push({ role: "user", from: message.from, text: message.text });
  };
  const nudge = problem?.nudge ?? nudgeAfterFailure(attempt.agent);
  if (nudge) say({ from: "brood", ...nudge });
  for (const instructions of dueInstructions(attempt, window)) say({ from: "brood", ...instructions });
  for (const letter of letters) {
    say({
      id: letter.id,
      from: letter.from,
      ...("ended" in letter ? { text: reportOf(attempt.run, letter.ended, "message") } : { text: letter.text }),
    });
  }
  for (const text of [...attempt.agent.hooks.context]) say({ from: "brood", topic: "context", text });
  for (const notice of [...updatesFor(attempt), ...warningsFor(attempt)]) say({ from: "brood", ...notice });
  return messages;
}
