import type { ToolResult } from "../../../protocol/conversation.ts";
import type { AgentsArguments } from "../../../protocol/delegation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { checkText } from "../../../protocol/plan.ts";
import type { Served } from "../../../protocol/supervision.ts";
import { displayStateOf, isEnding, mustPause } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import { todoProgressOf } from "../../../state/todo-progress.ts";
import { descendantsOf, isDiscarded, usersOf, worktreeOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { checkBounds } from "../agent/bounds.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { diffChild, mergeChild, syncChild } from "./child-work.ts";
import { titleOf } from "./report.ts";
import { waitForAgents } from "./wait.ts";

type AgentsCall = EventOf<"tool.started">;

/** The `agents` tool. */
export async function manageAgents(attempt: Attempt, call: AgentsCall): Promise<Served> {
  const { agent: caller, run } = attempt;
  const { action, agent: id, message } = call.args as AgentsArguments;
  if (action !== "send" && message?.trim()) throw new UsageError("`message` is for `send`. Nothing was done.");
  const below = descendantsOf(caller).filter((agent) => !isDiscarded(agent));
  if (action === "list")
    return { text: below.map((agent) => describe(attempt, agent)).join("\n") || "You have no children." };
  if (action === "wait" && !id) {
    const hasNews = (agent: AgentState) =>
      caller.inbox.some((letter) => "ended" in letter && letter.ended.agent === agent.id);
    const awaited = below.filter((agent) => hasNews(agent) || (agent.reportsTo === caller && !agent.ended));
    return awaited.length > 0
      ? waitForAgents(attempt, call.span, awaited, "message")
      : { text: "No child of yours is at work." };
  }

  const target = below.find((agent) => agent.id === id);
  if (!target) {
    const problem = id ? `There is no agent ${id} below you` : `\`${action}\` needs an \`agent\``;
    throw new UsageError(`${problem}. Yours are: ${below.map((agent) => agent.id).join(", ") || "none"}.`);
  }
  switch (action) {
    case "wait":
      return waitForAgents(attempt, call.span, [target], "message");
    case "send":
      return send(attempt, call, target, message);
    case "merge":
      return mergeChild(attempt, call, target);
    case "sync":
      return syncChild(attempt, call, target);
    case "diff":
      return diffChild(attempt, target);
    case "abort":
      if (!target.pendingOutcome)
        run.writer.record({
          type: "agent.ending",
          agent: target.id,
          status: "aborted",
          cause: "user",
          message: `Agent ${caller.id} aborted it`,
        });
      return { ...(await waitForAgents(attempt, call.span, [target], "message")), isError: false };
  }
}

function describe({ run }: Attempt, agent: AgentState): string {
  const todos = todoProgressOf(agent.todos);
  const state = [
    displayStateOf(run.writer.state, agent, true),
    agent.ended?.cause,
    ...agent.calls.values().map(({ tool }) => tool),
    todos && `${todos.done} of ${todos.total} done`,
  ];
  return `${agent.id} ${titleOf(agent)} (${state.filter(Boolean).join(", ")}; ${agent.work.turns} turns): ${clipLine(agent.task, 100)}`;
}

async function send(
  { run: { writer, settings }, agent: caller, waits }: Attempt,
  { span, toolCallId }: AgentsCall,
  target: AgentState,
  message?: string,
): Promise<ToolResult> {
  if (!message?.trim()) throw new UsageError("`send` needs a `message`.");
  checkText(message, "message");
  if (!caller.sent.has(toolCallId)) {
    checkBounds(settings, definitionOf(settings, target.name), target);
    // Whichever agent of a worktree ends last closes it.
    const worktree = worktreeOf(target);
    const mustWait = () =>
      isEnding(target) || (target.ended && worktree && usersOf(writer.state, worktree).some(isEnding));
    while (mustWait()) await waits.until(span, () => !mustWait());
    if (target.ended)
      writer.record({ type: "agent.continued", agent: target.id, parentToolCallId: toolCallId, by: caller.id });
    writer.record({ type: "message.queued", agent: target.id, from: "parent", text: message, toolCallId });
  }
  const state = mustPause(target) ? "but a person has paused it, so the message waits" : "and works in the background";
  return { text: `Agent ${target.id} has your message, ${state}.` };
}
