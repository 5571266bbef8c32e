import type { RecordedCommand } from "../../protocol/control.ts";
import type { Draft } from "../../protocol/events.ts";
import { checkText } from "../../protocol/plan.ts";
import { isSlice } from "../../state/batch.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { agentsOf, descendantsOf, findAgent, worktreeNamed } from "../../state/tree.ts";
import { UsageError } from "../../system/errors.ts";
import type { ModelCatalog } from "../settings/settings.ts";

/**
 * A command is only an event; the agents then act on the state. So one that is in the journal takes effect
 * once, before a crash or after it. `models` is absent when the run is not live.
 */
export function commandToEvent(command: RecordedCommand, state: RunState, models?: ModelCatalog): Draft {
  switch (command.action) {
    case "steer": {
      const { text, followUp } = command;
      checkText(text, "message");
      return { type: "message.queued", agent: liveAgent(state, command.agent).id, from: "person", text, followUp };
    }
    case "interrupt": {
      const { text, hold } = command;
      if (text !== undefined) checkText(text, "message");
      return { type: "agent.interrupted", agent: liveAgent(state, command.agent).id, text, hold };
    }
    case "pause":
      checkUnfinished(state);
      return { type: "paused", agent: command.agent === undefined ? undefined : liveAgent(state, command.agent).id };
    case "unpause":
      return unpause(state, command.agent);
    case "configure": {
      const agent = liveAgent(state, command.agent);
      if (!models) throw new UsageError(`Run ${state.id} is not live. \`brood resume\` takes --model and --effort.`);
      if (agent.attempt?.runtime)
        throw new UsageError(`Agent ${agent.id} runs in ${agent.attempt.runtime}, whose model only a restart changes.`);
      const model = command.model === undefined ? undefined : models.resolve(command.model).name;
      return { type: "agent.configured", agent: agent.id, model, effort: command.effort };
    }
    case "abort": {
      if (command.agent !== undefined) {
        const agent = liveAgent(state, command.agent).id;
        return { type: "agent.ending", agent, status: "aborted", cause: "user", message: "A person aborted it" };
      }
      checkUnfinished(state);
      return { type: "run.aborting" };
    }
    case "restart": {
      const { id: agent, attempt } = liveAgent(state, command.agent);
      if (!models)
        throw new UsageError(
          `Run ${state.id} is not live. \`brood resume ${state.id}\` gives every agent a new worker.`,
        );
      // Another runtime has models of its own.
      const model =
        command.model === undefined || attempt?.runtime ? command.model : models.resolve(command.model).name;
      return { type: "recovery", agent, cause: "user", action: "restart", model };
    }
    case "compact": {
      if (command.instructions?.trim()) checkText(command.instructions, "message");
      const agent = liveAgent(state, command.agent).id;
      return { type: "recovery", agent, cause: "user", action: "compact", instructions: command.instructions };
    }
    case "answer":
      return answer(state, command.request, command.text);
    case "landed": {
      const { agent, branch, commit, landed, closed } = command;
      if ((worktreeNamed(state, agent)?.closed?.seq ?? 0) !== closed)
        throw new UsageError(`Agent ${agent} has done more work meanwhile. Give the command again.`);
      return { type: "changes.landed", agent, branch, commit, landed };
    }
  }
}

export function checkUnfinished({ id, plan, ended }: RunState): void {
  // A slice that has ended may be taken up again with its batch.
  if (ended && ended.status !== "suspended" && !isSlice(plan))
    throw new UsageError(`Run ${id} has already ended (${ended.status}).`);
}

function unpause(state: RunState, id: string | undefined): Draft {
  checkUnfinished(state);
  const top = id === undefined ? undefined : findAgent(state, id);
  const meant = top ? [top, ...descendantsOf(top)] : agentsOf(state);
  if (!meant.some(({ isPaused, isHeld }) => isPaused || isHeld) && (top || !state.isPaused))
    throw new UsageError(
      top ? `Neither agent ${id} nor any below it is paused.` : `No agent of run ${state.id} is paused.`,
    );
  return { type: "unpaused", agent: id };
}

function answer({ pendingInputs }: RunState, id: string, text: string): Draft {
  const open = pendingInputs.get(id);
  if (!open)
    throw new UsageError(
      `No request "${id}" is open. ${pendingInputs.size > 0 ? `These are: ${[...pendingInputs.keys()].join(", ")}.` : "None is."}`,
    );
  const { agent, request, kind, rules } = open;
  checkText(text, "answer");
  const verdict = text.trim().toLowerCase();
  if (kind === "approval" && verdict === "always" && !rules)
    throw new UsageError(
      `Request ${id} does not come from an ask rule alone, so it can be allowed only once: answer \`allow\` or \`deny\`.`,
    );
  if (kind === "approval" && !["allow", "always", "deny"].includes(verdict))
    throw new UsageError(`Request ${id} is an approval: answer \`allow\`${rules ? ", `always`" : ""} or \`deny\`.`);
  return { type: "request.closed", agent, request, kind, answer: kind === "approval" ? verdict : text };
}

function liveAgent(state: RunState, id: string): AgentState {
  const agent = findAgent(state, id);
  if (!agent.pendingOutcome) return agent;
  const remedy =
    agent.parent || state.plan.kind !== "task" ? "" : ` \`brood resume ${state.id} --message TEXT\` continues it.`;
  throw new UsageError(`Agent ${id} has ended (${agent.pendingOutcome.status}).${remedy}`);
}
