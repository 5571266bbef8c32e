import { join } from "node:path";
import type { Model } from "../../../protocol/assignment.ts";
import type { Effort } from "../../../protocol/effort.ts";
import type { Flags } from "../../../protocol/plan.ts";
import type { Where } from "../../../protocol/rules/path-pattern.ts";
import { batchTaskOf } from "../../../state/batch.ts";
import type { AgentState, RunState, WorktreeState } from "../../../state/state.ts";
import { topLevelSource, worktreeOf } from "../../../state/tree.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { defaultModel } from "../../settings/models/models.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import type { Run } from "../run.ts";

// Who an agent is, what it thinks with and where it works: always derived, so a resume reads the settings afresh.

/** The model of a top-level agent that has met no failure. `--model` outranks its definition. */
export function topLevelModel(settings: Settings, own: string | undefined, flag: string | undefined): Model {
  return (flag === undefined && own && settings.models.resolveOrInherit(own)) || defaultModel(settings);
}

export function modelOf({ settings, writer }: Pick<Run, "settings" | "writer">, agent: AgentState): Model {
  return modelUnder(settings, writer.state.started.flags, agent, (each) => each.fallbackModel ?? each.chosenModel);
}

/** `chosenFor` gives the model that a person or a failure has moved an agent to. */
export function modelUnder(
  settings: Settings,
  flags: Flags,
  agent: AgentState,
  chosenFor: (agent: AgentState) => string | undefined,
): Model {
  const chosen = chosenFor(agent);
  if (chosen) return settings.models.resolve(chosen);
  const own = definitionOf(settings, agent.name).model ?? agent.ownModel;
  if (!agent.parent) return topLevelModel(settings, own, flags.model);
  return (own && settings.models.resolveOrInherit(own)) || modelUnder(settings, flags, agent.parent, chosenFor);
}

/** `--effort` outranks the definition of a top-level agent, as `--model` does. */
export const effortOf = (
  { started }: RunState,
  { parent }: AgentState,
  definition: AgentDefinition,
): Effort | undefined => (parent ? undefined : started.flags.effort) ?? definition.effort;

/** From the run's folder. A task of a batch or a delegation may name one, which holds for the agents below it too. */
export const subfolderOf = ({ plan }: RunState, agent: AgentState) =>
  agent.cwd ?? batchTaskOf(plan, agent.id)?.cwd ?? "";

export const cwdOf = (state: RunState, agent: AgentState) =>
  join(workplaceOf(state, agent).cwd, subfolderOf(state, agent));

/** Where an agent's calls are made, as rules see it. */
export function whereOf({ writer: { state, paths } }: Pick<Run, "writer">, agent: AgentState): Required<Where> {
  const copies = {
    folders: [paths.worktrees, paths.kept],
    originalRoot: state.isolation?.root,
    originalCwd: state.started.cwd,
    own: worktreeOf(agent)?.path,
  };
  const baseFolder = join(workplaceOf(state, agent).cwd, batchTaskOf(state.plan, agent.id)?.cwd ?? "");
  return { cwd: cwdOf(state, agent), baseFolder, project: state.started.project, copies };
}

export function workplaceOf(
  state: RunState,
  agent?: AgentState,
): { cwd: string; project: string; worktree?: WorktreeState } {
  const worktree = agent ? worktreeOf(agent) : topLevelSource(state);
  return worktree
    ? { cwd: worktree.cwd, project: worktree.path, worktree }
    : { cwd: state.started.cwd, project: state.started.project };
}
