import type { Model } from "../../protocol/assignment.ts";
import { UsageError } from "../../protocol/errors.ts";
import type { AgentDefinition, Settings } from "../../protocol/settings.ts";
import type { Run } from "../run.ts";
import { defaultModel } from "../settings/models.ts";
import { worktreeOf } from "../state/activity.ts";
import type { AgentState, RunState, WorktreeState } from "../state/state.ts";

// Who an agent is, what it thinks with and where it works: always derived, so a resume reads the settings afresh.

export function definitionOf(settings: Settings, name: string): AgentDefinition {
  const definition = settings.agents.get(name);
  if (definition) return definition;
  throw new UsageError(
    settings.unavailableAgents.get(name.toLowerCase()) ??
      `There is no agent "${name}". The agents are: ${[...settings.agents.keys()].join(", ")}.`,
  );
}

/** The model of a top-level agent that has met no trouble. `--model` outranks its definition. */
export function topLevelModel(settings: Settings, { model }: AgentDefinition, flag: string | undefined): Model {
  return (flag === undefined && model && settings.models.resolveOrInherit(model)) || defaultModel(settings);
}

export function modelOf(run: Run, agent: AgentState): Model {
  const { settings, ledger } = run;
  const chosen = agent.fallbackModel ?? agent.chosenModel;
  if (chosen) return settings.models.resolve(chosen);
  const definition = definitionOf(settings, agent.name);
  if (!agent.parent) return topLevelModel(settings, definition, ledger.state.started.flags.model);
  return (definition.model && settings.models.resolveOrInherit(definition.model)) || modelOf(run, agent.parent);
}

export function workplaceOf(
  state: RunState,
  agent?: AgentState,
): { cwd: string; project: string; worktree?: WorktreeState } {
  const worktree = agent && worktreeOf(agent);
  return worktree
    ? { cwd: worktree.cwd, project: worktree.path, worktree }
    : { cwd: state.started.cwd, project: state.started.project };
}
