import type { Flags } from "../../../protocol/plan.ts";
import { UsageError } from "../../../system/errors.ts";
import { definitionOf, leadName } from "../../settings/agents/definition.ts";
import { providerOf } from "../../settings/models/model-names.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import type { PromptOptions } from "../../settings/templates/options.ts";
import type { PromptCall } from "./call.ts";
import { hooksOf } from "./hooks.ts";

/** Brood's nearest to Claude Code's built-in agents. */
const BUILT_IN = new Map([
  ["explore", "scout"],
  ["plan", "scout"],
  ["general-purpose", "general"],
]);

/** The front matter as flags, where the person gave none. `lead` is the agent that gets the task. */
export function applyOptions(
  options: PromptOptions,
  call: PromptCall,
): { flags: Flags; lasting: Flags; lead: AgentDefinition } {
  const { flags: given, conversation, workflow, settings } = call;
  if (options.isForked && conversation)
    throw new UsageError("It has context: fork, so it must not see this conversation. Start it with brood run.");
  const named = given.agent ?? conversation?.lasting.agent;
  const usual = definitionOf(settings, workflow ? (named ?? "general") : leadName(named));
  const lead = options.agent && !given.agent ? replacementOf(usual, options.agent, call) : usual;
  const agent = lead === usual ? undefined : lead.name;
  // As a child would, an agent that takes the lead's place inherits its model.
  const inherited = agent && !lead.model ? settings.models.names.ofAgent(usual.model) : undefined;
  const before = settings.models.names.ofAgent(lead.model) ?? inherited ?? settings.model;
  const model = given.model ? undefined : (modelOf(options.model, { lead, before }, call) ?? inherited);
  const effort = given.effort ? undefined : options.effort;
  const hooks = hooksOf(options.hooks, call);
  const permissions = options.denied.length > 0 ? { deny: options.denied } : undefined;
  if (conversation?.isWorking && ((options.model && !given.model) || effort || hooks || permissions))
    throw new UsageError("Its front matter cannot change a lead that is at work. Send it once the lead has answered.");

  // As in Claude Code, hooks stay for the rest of a conversation, and all else ends with the next message.
  const added = (hooks || permissions) && { ...conversation?.lasting.settings, ...defined({ hooks, permissions }) };
  return {
    lead,
    flags: defined({ agent, model, effort, settings: added }),
    lasting: defined({ agent, model: model && before, settings: hooks && { hooks } }),
  };
}

const defined = <Values extends object>(values: Values): Partial<Values> =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<Values>;

function replacementOf(usual: AgentDefinition, written: string, { settings }: PromptCall): AgentDefinition {
  const isDefined = settings.agents.has(written) || settings.unavailableAgents.has(written.toLowerCase());
  const lead = definitionOf(settings, (isDefined ? undefined : BUILT_IN.get(written.toLowerCase())) ?? written);
  const { tools, disallowedTools, toolRules, rules, verify, isolation, hooks, dontAskIn } = usual;
  const isRestricted = [
    tools,
    disallowedTools[0],
    toolRules,
    rules,
    verify,
    isolation,
    hooks?.[0],
    dontAskIn?.[0],
  ].some(Boolean);
  if (lead === usual || !isRestricted) return lead;
  throw new UsageError(
    `It names the agent ${lead.name}, which lacks the restrictions that your settings put on ${usual.name}. To run it so, add --agent ${lead.name}.`,
  );
}

/** `before` is the model that the run would have without it. */
function modelOf(
  written: string | undefined,
  { lead, before }: { lead: AgentDefinition; before?: string },
  call: PromptCall,
) {
  if (!written) return undefined;
  const { prompt, where, settings, warn } = call;
  const { names } = settings.models;
  const wanted = lead.runtime ? undefined : names.ofAgent(written);
  if (!wanted) {
    warn(
      lead.runtime
        ? `Its model is not used, because the agent ${lead.name} runs in ${lead.runtime}.`
        : `This run has no model "${written}", so it keeps its own. To choose one, set modelAliases.${written}.`,
    );
    return undefined;
  }
  const isUsers = !before || providerOf(wanted) === providerOf(before) || names.own.aliases.has(written.toLowerCase());
  if (prompt.inProject && !where.isTrusted && !isUsers)
    throw new UsageError(
      `It names the model ${wanted}, of another provider than yours. To allow that, run \`brood trust\`.`,
    );
  return wanted === before ? undefined : settings.models.resolve(wanted).name;
}
