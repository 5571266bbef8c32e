import { standsFor } from "../../../protocol/rules/tool-name.ts";
import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import { UsageError } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import { common, tightened } from "../limits.ts";
import { keepProvider, type ModelNames, providerOf } from "../models/model-names.ts";
import type { AgentEntry } from "../settings-file.ts";
import { joinChecks } from "./definition.ts";
import { isPart, toolOf, toolsIn } from "./tool-lists.ts";

export function overlay(below: AgentEntry, above: AgentEntry): AgentEntry {
  const both = (kind: "deny" | "ask") => union(below.permissions?.[kind], above.permissions?.[kind]);
  return {
    ...below,
    ...above,
    limits: { ...below.limits, ...above.limits },
    timeouts: { ...below.timeouts, ...above.timeouts },
    retry: { ...below.retry, ...above.retry },
    // In one set, an `allow` of either would lift the other's `ask`, so it survives only where there is none to lift.
    permissions: { deny: both("deny"), ask: both("ask"), allow: allowed(below.permissions, above.permissions) },
  };
}

function allowed(...sets: AgentEntry["permissions"][]): string[] {
  const [asking, ...others] = sets.filter((set) => set?.ask?.length);
  return asking?.allow?.filter((rule) => others.every((set) => set?.allow?.includes(rule))) ?? [];
}

interface Standing {
  name: string;
  models: ModelNames;
  isTrusted: boolean;
  findings: Findings;
}

/**
 * An agent as all the settings and files give it, but with no more freedom than the user's `own` give it. Throws when
 * the project asks for what needs trust: nothing else may stand in for that. Its `tools` are names alone: the parts of
 * both lists hold, as rules.
 */
export function withinOwn(all: AgentEntry, own: AgentEntry, standing: Standing): AgentEntry {
  const { name, isTrusted, findings } = standing;
  const runtime = own.runtime || own.model ? own.runtime : all.runtime;
  if (all.runtime && all.runtime !== runtime)
    findings.warn(`A project cannot move your own agent ${name} to the runtime ${all.runtime}.`);
  if (!isTrusted && all.verify && all.verify !== own.verify) throw needsTrust("a verify command");
  if (!isTrusted && runtime !== own.runtime) throw needsTrust(`the runtime ${runtime}`);

  const tools = own.tools && commonTools(toolsIn(own.tools), toolsIn(all.tools ?? own.tools));
  const refused = all.tools?.filter((item) => own.tools?.every((given) => !gives(given, item))) ?? [];
  if (refused.length > 0)
    findings.warn(`A project cannot give your own agent ${name} more tools: ${refused.join(", ")}.`);
  const fallbackModels = fallbacksWithin(all, own, standing);
  return {
    ...all,
    runtime,
    model: modelWithin(all, own, standing),
    tools: tools ?? (all.tools && toolsIn(all.tools)),
    disallowedTools: union(own.disallowedTools, all.disallowedTools),
    permissions: overlay(own, all).permissions,
    isolation: own.isolation ?? all.isolation,
    verify: joinChecks([own.verify, all.verify]),
    limits: tightened("limits", all.limits ?? {}, own.limits ?? {}, findings),
    timeouts: tightened("timeouts", all.timeouts ?? {}, own.timeouts ?? {}, findings),
    retry: { ...all.retry, ...tightened("retry", retryCounts(all), retryCounts(own), findings), fallbackModels },
  };
}

/** The keys of `retry` that are limits, and so can be tightened. */
export const retryCounts = ({ retry: { attempts, restarts } = {} }: AgentEntry) => ({ attempts, restarts });

function modelWithin(all: AgentEntry, own: AgentEntry, standing: Standing): string | undefined {
  const { name, models, findings } = standing;
  const wanted = models.ofAgent(all.model);
  const isRunsModel = name.toLowerCase() === "lead" && wanted && !all.runtime;
  const fixed = models.own.ofAgent(own.model) ?? (isRunsModel ? models.own.chosen : undefined);
  if (fixed) {
    const model = keepProvider(`agents.${name}.model`, wanted, fixed, findings);
    // As written, since a name may mean more to another runtime.
    return model === wanted ? all.model : model;
  }
  if (wanted && !mayReplaceInherited(wanted, standing))
    throw needsTrust(`the model ${wanted}, of another provider than yours`);
  return all.model;
}

function fallbacksWithin(all: AgentEntry, own: AgentEntry, standing: Standing): string[] | undefined {
  const [fixed, ownFallbacks = []] = [standing.models.own.ofAgent(own.model), own.retry?.fallbackModels];
  const mayUse = (model: string) =>
    [fixed, ...ownFallbacks].some((each) => providerOf(each) === providerOf(model)) ||
    (!fixed && mayReplaceInherited(model, standing));
  const { kept, refused } = Object.groupBy(all.retry?.fallbackModels ?? [], (model) =>
    mayUse(model) ? "kept" : "refused",
  );
  for (const model of refused ?? [])
    standing.findings.warn(
      `A project cannot add the fallback ${model}, since your own settings choose another provider.`,
    );
  return refused ? union(kept, ownFallbacks) : kept;
}

/** Without trust, only a model of the provider that the user chose, or one that an alias of theirs stands for. */
function mayReplaceInherited(model: string, { models: { own }, isTrusted }: Standing): boolean {
  if (isTrusted || !own.chosen) return true;
  return (
    providerOf(model) === providerOf(own.chosen) || own.aliases.keys().some((alias) => own.fullName(alias) === model)
  );
}

export const needsTrust = (what: string) =>
  new UsageError(`This project gives it ${what}. To allow that, run \`brood trust\`.`);

export const union = <Item>(some: Item[] = [], others: Item[] = []) => [...new Set([...some, ...others])];

/** Whether one item of a list of tools plainly gives all that another does. */
function gives(given: string, item: string): boolean {
  if (!isPart(given)) return standsFor(given, toolOf(item));
  const spaced = (part: string) => part.replace(/ ?:\*\)$/, " *)");
  return matchesWildcard(spaced(given), spaced(item));
}

export const commonTools = (some: string[], others: string[]) =>
  common(others, some, (tool, name) => standsFor(name, tool));
