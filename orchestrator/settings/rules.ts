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
import { bySide, type Layer, lastOf, ownOf } from "./layers.ts";
import type { Side, Where } from "./paths.ts";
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
  const leftOut = readOnly && listed ? toolsIn(listed).filter((name) => !bound?.includes(name)) : [];
  if (leftOut.length > 0) findings.warn(`--read-only leaves out what --tools names: ${leftOut.join(", ")}.`);
  const written = layers.map(({ source, inProject, ofMachine, program, values }) => ({
    inProject,
    ofMachine,
    program,
    permissions: within(source, () =>
      checkRules(values.permissions, tools, inProject, (what) => findings.drop(source, what)),
    ),
  }));
  const allowedIn = (some: typeof written) => ownOf(some).flatMap(({ permissions }) => permissions?.allow ?? []);
  const { machines, runs } = bySide(written);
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
  const claude = (where.sent ? ([undefined, true] as const) : [undefined]).map((ofMachine) =>
    claudeBoundsOf(reading, ofMachine, layers, sandbox !== null),
  );
  const agentModes: Settings["agentModes"] = new Map();
  for (const [name, sets] of claude.flatMap((side) => [...side.agentModes]))
    if (sets.length > 0) agentModes.set(name, [...(agentModes.get(name) ?? []), ...sets]);
  const rules: RuleSet[] = [
    ...written.flatMap(({ permissions, program: origin }) => {
      const set = ruleSetOf(permissions);
      return set ? { ...set, ...(origin && { origin }) } : [];
    }),
    ...claude.flatMap((side) => side.rules),
    // They guard the credentials and the network of the machine that the run is on.
    ...builtInRules(allowedIn(where.sent ? machines : runs), where, hasRemoteServer),
    ...partRules(listed),
  ];
  const toolAliases = Object.fromEntries(tools.aliases?.map(({ name, tool }) => [name, tool]) ?? []);
  return {
    rules,
    agentModes,
    pushRules: pushRules(allowedIn(runs)),
    toolBound: bound,
    readOnly,
    toolAliases,
    unapplied,
  };
}

/** By the files of one side: a pool's machine's own, or the run's. An `allow` or a mode of one has no say on the other. */
function claudeBoundsOf(whole: ClaudeReading, side: Side["ofMachine"], layers: Layer[], isSandboxed: boolean) {
  const isOfSide = ({ ofMachine }: Side) => ofMachine === side;
  const agents = new Map(
    Array.from(whole.agents, ([name, agent]) => [name, { ...agent, dontAskIn: agent.dontAskIn?.filter(isOfSide) }]),
  );
  const reading = { ...whole, agents, where: { ...whole.where, claude: whole.where.claude.filter(isOfSide) } };
  const restrictions = readClaudeRules(reading);
  const { rules: modes, agentModes } = readClaudeModes(reading);
  const isDecided = isSandboxed || lastOf(ownOf(layers.filter(isOfSide)), ({ sandbox }) => sandbox) === false;
  return {
    rules: [...restrictions, ...modes, ...readClaudeFence(reading), ...readClaudeSandbox(reading, isDecided)],
    agentModes,
  };
}
