import { CROWDED_WINDOW } from "../../../protocol/compaction.ts";
import type { Message } from "../../../protocol/conversation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Failure } from "../../../protocol/failure.ts";
import type { ContextSize, Step } from "../../../protocol/supervision.ts";
import { hasLiveDescendant, isFinished } from "../../../state/activity.ts";
import type { AgentState, Letter } from "../../../state/state.ts";
import { modelOf } from "../agent/profile.ts";
import { recover } from "../agent/recover.ts";
import { reportOf } from "../delegation/report.ts";
import type { Run } from "../run.ts";
import type { Attempt } from "./attempt.ts";
import { backoff, waitForServer } from "./model-requests.ts";
import { checkAnswer, findProblem, nudgeAfterFailure, type OutputProblem, warningsFor } from "./output-problems.ts";
import { setUpStep } from "./set-up.ts";

/** The share of the window at which a conversation is compacted. The rest is room for a reply and its results. */
const NEARLY_FULL = 0.8;
/** Where much of the window cannot be freed: the share of the rest, taken as a tenth of the window at least. */
const REST_NEARLY_FULL = 0.7;

/** What an agent does next. Anything may change during a wait, so after each one the state is read anew. */
export async function nextStep(attempt: Attempt, size: ContextSize): Promise<Step> {
  const setUp = await setUpStep(attempt);
  if (setUp) return setUp;
  while (!attempt.signal.aborted) {
    const step = await stepOrWait(attempt, size);
    if (step) return step;
  }
  return { kind: "stop" };
}

function stepOrWait(attempt: Attempt, { tokens, floor = 0 }: ContextSize): Step | Promise<void> | undefined {
  const { run, agent, definition, slot, signal } = attempt;
  const { writer, suspension } = run;
  const letters = lettersDue(agent);

  if (isFinished(agent) && letters.length === 0 && hasLiveDescendant(agent)) {
    slot.release();
    return writer.until(() => lettersDue(agent).length > 0 || !hasLiveDescendant(agent), signal);
  }

  const check = letters.length === 0 && checkAnswer(attempt);
  if (check) return check;
  const problem = findProblem(attempt, letters);
  if (problem && !problem.nudge) return void recover(run, agent, problem);
  const isDone = agent.answer && letters.length === 0 && !problem;
  if (isDone && (!definition.verify || agent.answer?.verified)) {
    return void writer.record({ type: "agent.ending", agent: agent.id, status: "succeeded" });
  }

  if (suspension.reason) return writer.until(() => false, signal);
  if (!slot.isHeld) return slot.acquire();
  if (isDone && definition.verify) return { kind: "command", tool: "verify", command: definition.verify };

  const overspent = overspending(run);
  if (overspent) return void suspension.begin(overspent, "budget");
  // Another runtime brings its own model, and makes room in its context by itself.
  const own = definition.runtime ? undefined : modelOf(run, agent);
  const model = own?.name ?? agent.fallbackModel ?? agent.model ?? definition.runtime ?? "";
  const wait = own ? waitForServer(attempt, own) : backoff(attempt, model);
  if (wait) return wait;
  if (own) run.models.widen(own, floor / CROWDED_WINDOW);
  const window = own && run.models.current(own).contextWindow;

  if (window && !agent.compaction && agent.compactable && tokens > compactionThreshold(window, floor)) {
    const message = `The context holds about ${tokens} of ${window} tokens`;
    writer.record({ type: "recovery", agent: agent.id, cause: "overflow", action: "compact", message });
  }
  if (agent.compaction) {
    // A server that has refused this conversation has less room than its size, whatever the settings say.
    const ceiling = Math.min(agent.failures.overflows > 0 ? tokens : Infinity, window ?? Infinity);
    return { kind: "compact", ceiling, ...agent.compaction };
  }

  if (problem && recover(run, agent, problem) !== "nudge") return undefined;
  return { kind: "reply", messages: deliver(attempt, letters, problem), model, window };
}

function compactionThreshold(window: number, floor: number): number {
  return Math.max(NEARLY_FULL * window, floor + REST_NEARLY_FULL * Math.max(window - floor, window / 10));
}

/** A follow-up is held until the agent would otherwise end. */
function lettersDue(agent: AgentState): Letter[] {
  const urgent = agent.inbox.filter((letter) => letter.from === "child" || !letter.followUp);
  const wouldEnd = isFinished(agent) && urgent.length === 0 && !hasLiveDescendant(agent);
  return wouldEnd ? agent.inbox : urgent;
}

function overspending({ writer, settings: { limits } }: Run): Failure | undefined {
  const { tokens, cost } = writer.state.spent;
  if (limits.tokens !== null && tokens >= limits.tokens) {
    return { cause: "budget", message: `The run has used ${tokens} tokens, and limits.tokens is ${limits.tokens}` };
  }
  if (limits.cost !== null && cost >= limits.cost) {
    return { cause: "budget", message: `The run has spent $${cost.toFixed(4)}, and the limit is $${limits.cost}` };
  }
  return undefined;
}

function deliver(attempt: Attempt, letters: Letter[], problem: OutputProblem | undefined): Message[] {
  const { writer } = attempt.run;
  const messages: Message[] = [];
  const say = (message: Pick<EventOf<"message.delivered">, "from" | "text" | "id" | "topic">) => {
    writer.record({ type: "message.delivered", agent: attempt.agent.id, ...message });
    messages.push({ role: "user", from: message.from, text: message.text });
  };
  const nudge = problem?.nudge ?? nudgeAfterFailure(attempt.agent);
  if (nudge) say({ from: "brood", ...nudge });
  for (const letter of letters) {
    say({
      id: letter.id,
      from: letter.from,
      text: letter.from === "child" ? reportOf(attempt.run, letter.ended, "message") : letter.text,
    });
  }
  for (const warning of warningsFor(attempt)) say({ from: "brood", ...warning });
  return messages;
}
