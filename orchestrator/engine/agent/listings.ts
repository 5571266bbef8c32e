import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Assignment } from "../../../protocol/assignment.ts";
import { originalOf } from "../../../protocol/copies.ts";
import { leadingWithin, MAX_LIST_CHARACTERS, rosterLine } from "../../../protocol/delegation.ts";
import type { Where } from "../../../protocol/rules/path-pattern.ts";
import { readable } from "../../../protocol/rules/verdict.ts";
import { isInScope, type ToolScope } from "../../../protocol/tool-scope.ts";
import type { AgentState } from "../../../state/state.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { namesOf } from "../../../system/text/names.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { BUILT_IN_AGENTS } from "../../settings/agents/built-in-agents.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import type { Skill } from "../../settings/skills.ts";
import type { Run } from "../run.ts";
import { permissionsOf } from "./permissions.ts";
import { modelOf } from "./profile.ts";

// The lists of agents and of skills are in every request, so each gets a share of the window.

/** About 3% of the window. */
const CHARACTERS_A_WINDOW_TOKEN = 0.12;
const MIN_LIST_CHARACTERS = 800;

interface Listings extends Pick<Assignment, "delegates" | "unlisted"> {
  /** Parts of the system prompt. */
  sections: string[];
}

const skillLine = (skill: Skill) => `\n- ${skill.name}: ${skill.description} (${placeOf(skill)})`;

/** A model that reads the file itself finds a package's variables as they were written. */
const placeOf = ({ path, variables = {} }: Skill) =>
  [path, ...Object.entries(variables).map(([name, value]) => `where \${${name}} is ${value}`)]
    .map(shownName)
    .join(", ");

/** A local server must be asked for its window before a list is cut to fit it. Short lists hold up no worker. */
export async function learnWindow(run: Run, agent: AgentState, signal: AbortSignal): Promise<void> {
  const { settings } = run;
  const lists = [[...settings.agents.values()].map(rosterLine), settings.skills.map(skillLine)];
  if (lists.every((lines) => lines.join("").length <= MIN_LIST_CHARACTERS)) return;
  const probing = !definitionOf(settings, agent.name).runtime && run.models.probing(modelOf(run, agent));
  if (probing && !signal.aborted) await Promise.race([probing, once(signal, "abort")]);
}

export function listingsFor(
  run: Run,
  agent: AgentState,
  definition: AgentDefinition,
  { delegates, tools, where }: { delegates: AgentDefinition[]; tools: ToolScope; where: Required<Where> },
): Listings {
  const { settings, writer } = run;
  const room = roomFor(run, agent, definition);
  const canSearch = !definition.runtime && isInScope(["tool_search"], { except: tools.except });
  const split = <Item>(kind: string, items: Item[], preferred: Item[], lineOf: (item: Item) => string) => {
    const chosen = new Set(leadingWithin(room, preferred, lineOf));
    const rest = preferred.filter((item) => !chosen.has(item));
    const remedy = canSearch ? "Agents find the rest by a search." : `The agent ${definition.name} has no tool_search.`;
    if (rest.length > 0)
      writer.warnOnce({ message: `A prompt has room for ${chosen.size} of the ${items.length} ${kind}. ${remedy}` });
    return { listed: items.filter((item) => chosen.has(item)), rest };
  };

  // Agents are in the order in which they override each other, so the project's come late.
  const isBuiltIn = ({ name }: AgentDefinition) => Object.hasOwn(BUILT_IN_AGENTS, name);
  const agents = split("agents", delegates, withFirst(isBuiltIn, delegates.toReversed()), rosterLine);

  const mayRead = readable(permissionsOf(settings, agent, definition).rules, where);
  const all = settings.skills
    .filter(({ path, isJudged }) => !isJudged || mayRead(path))
    .map((skill) => ({ ...skill, path: inOwnCopy(skill.path, where) }));
  const given = givenSkills(run, definition, all);
  const canRead = ["read", "bash"].some((tool) => isInScope([tool], tools));
  const usable = canRead ? all.filter((skill) => !skill.hidden && !given.includes(skill)) : [];
  const skills = split("skills", usable, usable, skillLine);

  const folders = [...new Set(skills.rest.map(({ path }) => dirname(dirname(path))))];
  const way = canSearch ? "Find them with tool_search." : `They are in ${namesOf(folders)}.`;
  const more = skills.rest.length > 0 ? `\n${skills.rest.length} more are not listed. ${way}` : "";
  const unlisted: Assignment["unlisted"] = [
    ...agents.rest.map(({ name, description }) => ({ kind: "agent" as const, name, description })),
    ...skills.rest.map((skill) => ({
      kind: "skill" as const,
      name: skill.name,
      description: skill.description,
      path: placeOf(skill),
    })),
  ];
  return {
    sections: [
      ...given.map(({ name, path, body }) => `The skill ${name} (${shownName(path)}):\n\n${body}`),
      usable.length > 0 &&
        `Skills. When one fits the task, read its file first.${skills.listed.map(skillLine).join("")}${more}`,
      !canSearch && agents.rest.length > 0 && `delegate also takes ${agents.rest.length} agents that it does not list.`,
    ].filter((section) => section !== false),
    delegates: agents.listed.map(({ name, description }) => ({ name, description })),
    unlisted: canSearch ? unlisted : [],
  };
}

/** Another runtime's window is not known. */
function roomFor(run: Run, agent: AgentState, { runtime }: AgentDefinition): number {
  if (runtime) return MAX_LIST_CHARACTERS;
  const share = CHARACTERS_A_WINDOW_TOKEN * run.models.current(modelOf(run, agent)).contextWindow;
  return Math.min(Math.max(share, MIN_LIST_CHARACTERS), MAX_LIST_CHARACTERS);
}

/** Those that its definition names, whose text it starts with. */
function givenSkills({ writer }: Run, { name, skills: wanted = [] }: AgentDefinition, skills: Skill[]): Skill[] {
  const found = wanted.flatMap((each) => {
    const isIt = (candidate: string) => candidate.toLowerCase() === each.toLowerCase();
    const skill = skills.find((skill) => isIt(skill.name)) ?? skills.find(({ aliases }) => aliases.some(isIt));
    if (!skill)
      writer.warnOnce({ message: `The agent ${name} goes without the skill ${each}: there is none that it may read.` });
    return skill ?? [];
  });
  return [...new Set(found)];
}

const withFirst = <Item>(isFirst: (item: Item) => boolean, items: Item[]) =>
  items.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a)));

/** A worktree has a skill of the project too, unless git ignores it. From the working folder, siblings name it alike. */
function inOwnCopy(path: string, { copies, cwd }: Required<Where>): string {
  const original = copies.own && originalOf(copies);
  if (!copies.own || !original || !isWithin(original, realPath(path))) return path;
  const copy = join(copies.own, relative(original, realPath(path)));
  return existsSync(copy) ? relative(cwd, copy) : path;
}
