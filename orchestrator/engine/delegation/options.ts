import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { DelegateArguments } from "../../../protocol/delegation.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { UsageError } from "../../../system/errors.ts";
import { expandHome, isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { providerOf } from "../../settings/models/model-names.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import { cwdOf, workplaceOf } from "../agent/profile.ts";
import type { Run } from "../run.ts";

/** What a delegation may choose for its agent. */
export type Options = Pick<DelegateArguments, "label" | "cwd" | "model" | "maxTokens">;

/** Throws a `UsageError` for what would get round a bound. Models send an empty text for what they mean to leave out. */
export function checkedOptions(
  { writer: { state }, settings }: Run,
  { label, cwd, model, maxTokens }: Options,
  definition: AgentDefinition,
  caller?: AgentState,
): Options {
  return {
    label: label?.trim() || undefined,
    cwd: cwd ? checkedFolder(cwd, state, caller) : undefined,
    model: model?.trim() ? checkedModel(model.trim(), settings, definition, caller) : undefined,
    maxTokens,
  };
}

/** From the run's folder and through no link, so that it holds in a worktree and in another checkout. */
function checkedFolder(given: string, state: RunState, caller?: AgentState): string {
  const { cwd, project } = workplaceOf(state, caller);
  const from = caller ? cwdOf(state, caller) : cwd;
  const folder = realPath(resolve(from, expandHome(given)));
  if (!isWithin(realPath(project), folder))
    throw new UsageError(
      `The cwd ${given} is outside the project ${project}. Give a folder in it, as a path from ${from}.`,
    );
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`The cwd ${folder} is no folder. Make it first, or give another.`);
  return relative(realPath(cwd), folder) || ".";
}

/** A key that happens to be set is not the person's choice to send their project to that provider, and to pay it. */
function checkedModel(given: string, { models }: Settings, definition: AgentDefinition, caller?: AgentState) {
  if (/^inherit$/i.test(given)) return undefined;
  if (definition.runtime && !(definition.model?.includes("/") && given.includes("/"))) return given;
  const name = models.names.ofAgent(given);
  const otherwise = `Leave \`model\` out${caller?.model ? `, or name one as in ${caller.model}` : ""}.`;
  if (!name) throw new UsageError(`This run has no model "${given}". ${otherwise}`);
  const inUse = [caller?.model, models.names.ofAgent(definition.model)].map(providerOf);
  if (!inUse.includes(providerOf(name)) && !models.isOffered(given))
    throw new UsageError(`The person has not set up the provider ${providerOf(name)} for this run. ${otherwise}`);
  return definition.runtime ? given : models.resolve(given).name;
}
