import type { Flags } from "../../protocol/plan.ts";
import type { RuleSet } from "../../protocol/rules/rule.ts";
import { standsFor } from "../../protocol/rules/tool-name.ts";
import { within } from "../../system/errors.ts";
import { checkTools, partRules, toolsIn } from "./agents/tool-lists.ts";
import { type ToolSources, toGrant, toolBound } from "./agents/tool-names.ts";
import { checkRules, ruleSetOf } from "./agents/tool-rules.ts";
import { builtInRules, pushRules } from "./built-in-rules.ts";
import { readClaudeModes } from "./claude/modes.ts";
import { readClaudeFence } from "./claude/read-fence.ts";
import { type ClaudeReading, readClaudeRules } from "./claude/rules.ts";
import { readClaudeSandbox } from "./claude/sandbox.ts";
import type { Findings } from "./findings.ts";
import { type Layer, lastOf, ownOf } from "./layers.ts";
import type { Where } from "./paths.ts";
import type { Settings } from "./settings.ts";

interface Given extends Pick<Settings, "agents" | "sandbox"> {
  where: Where;
  flags: Flags;
  tools: ToolSources;
}

/** What binds the tools of every agent of a run: the settings' rules, Claude Code's, the built-in ones and the flags. */
export function boundsOf(layers: Layer[], { where, flags, tools, agents, sandbox }: Given, findings: Findings) {
  const { tools: named, readOnly = false } = flags;
  const listed = named && within("--tools", () => checkTools(named, toGrant(tools, false)));
  const bound = toolBound(listed && toolsIn(listed), readOnly);
  const written = layers.map(({ source, inProject, program, values }) => ({
    inProject,
    program,
    permissions: within(source, () =>
      checkRules(values.permissions, tools, inProject, (what) => findings.drop(source, what)),
    ),
  }));
  const allowed = ownOf(written).flatMap(({ permissions }) => permissions?.allow ?? []);
  const hasRemoteServer = layers.some(({ values }) => Object.values(values.mcpServers ?? {}).some(({ url }) => url));

  const unapplied: string[] = [];
  const reading: ClaudeReading = {
    where,
    tools,
    findings,
    hasTool: (tool) => bound?.some((name) => standsFor(name, tool) || standsFor(tool, name)) ?? true,
    agents,
    refuse: ({ path }, what) => unapplied.push(`${path}: ${what}`),
  };
  const claudeRules = readClaudeRules(reading);
  const { rules: modes, agentModes } = readClaudeModes(reading);
  const rules: RuleSet[] = [
    ...written.flatMap(({ permissions, program: origin }) => {
      const set = ruleSetOf(permissions);
      return set ? { ...set, ...(origin && { origin }) } : [];
    }),
    ...claudeRules,
    ...modes,
    ...readClaudeFence(reading),
    ...readClaudeSandbox(reading, sandbox !== null || lastOf(ownOf(layers), ({ sandbox }) => sandbox) === false),
    ...builtInRules(allowed, where, hasRemoteServer),
    ...partRules(listed),
  ];
  const toolAliases = Object.fromEntries(tools.aliases?.map(({ name, tool }) => [name, tool]) ?? []);
  return { rules, agentModes, pushRules: pushRules(allowed), toolBound: bound, readOnly, toolAliases, unapplied };
}
