import {
  CLAUDE_TOOL_NAMES,
  type CommandHook,
  firstMatch,
  isCheck,
  isToolEvent,
} from "../../../protocol/command-hooks.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { makeUnavailable } from "../agents/agent-names.ts";
import type { ToolSources } from "../agents/tool-names.ts";
import type { Findings } from "../findings.ts";
import { hookFolderOf, type Layer, ownOf } from "../layers.ts";
import { scriptsNamedIn } from "../named-scripts.ts";
import type { Package, Side } from "../paths.ts";
import type { Settings } from "../settings.ts";
import { describeHook, readHooks, type WrittenHook } from "./read-hooks.ts";

interface HookSource extends Side {
  source: string;
  values: Record<string, unknown>;
  folder?: string;
  package?: Package;
  program?: Layer["program"];
}

interface Standing extends Pick<Settings, "project" | "agents" | "unavailableAgents"> {
  tools: ToolSources;
}

/** The hooks of all the settings, and those of each agent. An agent whose hooks cannot be had is made unavailable. */
export function hooksOf(
  layers: Layer[],
  standing: Standing,
  findings: Findings,
): Pick<Settings, "hooks" | "agentHooks"> {
  const skippedBy = (side: Side["ofMachine"]) =>
    ownOf(layers).flatMap(({ values, ofMachine }) => (ofMachine === side && values.skipHooks) || []);
  for (const { source, inProject, values } of layers)
    if (inProject && values.skipHooks?.length) findings.warn(`${source}: Only your own settings can have skipHooks.`);
  const read = ({ source, values, folder, package: from, program, ofMachine }: HookSource): CommandHook[] =>
    within(source, () =>
      readHooks(values, (what) => findings.drop(source, what)).flatMap((hook) => {
        const subject = describeHook(hook);
        if (!mayMatch(hook, standing)) findings.drop(source, `the ${subject}: the run has no such tool`);
        else if (hook.obstacle === undefined) {
          findings.find("hook", subject.replace(" hook", ""), source);
          const root = folder ?? standing.project;
          const scripts = scriptsNamedIn(hook.command, root, { CLAUDE_PROJECT_DIR: root }).filter((path) =>
            isWithin(root, path),
          );
          return [{ ...hook, source, folder, scripts, variables: from?.variables, program }];
        } else if (isCheck(hook) && !skippedBy(ofMachine).includes(hook.event))
          throw new UsageError(
            `The ${subject} cannot run: ${hook.obstacle}. Make it a command, or to go without it, put \`skipHooks: [${hook.event}]\` in your own settings.`,
          );
        else findings.drop(source, `the ${subject}: ${hook.obstacle}`);
        return [];
      }),
    );

  const { project, agents } = standing;
  const hooks = layers.flatMap(({ values, inProject, ...layer }) => {
    const root = hookFolderOf(layer, project);
    return values.hooks ? read({ ...layer, values: values.hooks, folder: inProject ? root : undefined }) : [];
  });
  const agentHooks = new Map<string, CommandHook[]>();
  for (const { name, hooks: sources } of [...agents.values()]) {
    try {
      if (sources?.length) agentHooks.set(name, sources.flatMap(read));
    } catch (error) {
      const reason = `The agent ${name} cannot be used. ${messageOf(error)}`;
      makeUnavailable(standing, name, reason);
      findings.warn(reason);
    }
  }
  return { hooks, agentHooks };
}

/** The tools of extensions and MCP servers are known only to a worker. */
function mayMatch({ event, matcher }: WrittenHook, { tools }: Standing): boolean {
  if (!isToolEvent(event) || tools.hasExtensions || tools.servers.length > 0) return true;
  return firstMatch(matcher, [...CLAUDE_TOOL_NAMES, "agents", "codemode"].flat(2)) !== undefined;
}
