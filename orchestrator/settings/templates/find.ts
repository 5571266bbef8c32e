import { existsSync } from "node:fs";
import { basename, relative, sep } from "node:path";
import { UsageError, within } from "../../../system/errors.ts";
import type { MayRead } from "../admission.ts";
import { markdownFiles } from "../files.ts";
import { Findings } from "../findings.ts";
import { nearest, suggest } from "../nearest.ts";
import type { SourceFolder, Where } from "../paths.ts";
import { findSkills, type SkillFile } from "../skills.ts";
import { overrideOf } from "./claude-settings.ts";
import { isUserInvocable } from "./options.ts";
import { type Prompt, qualified, readPrompt } from "./prompt.ts";

/** What a person can call by name. */
export interface Callable {
  name: string;
  aliases: string[];
  source: SourceFolder;
  read(): Prompt;
}

const SKILL = "skill:";

/** The prompt that `/written args` calls. Undefined when that is a task of its own, as "/health returns 500" is. */
export function findCalled(written: string, args: string, where: Where): { name: string; prompt: Prompt } | undefined {
  const wanted = written.toLowerCase();
  const isSkill = wanted.startsWith(SKILL);
  const [ofTemplates, ofSkills] = [new Findings(), new Findings()];
  const byName = callables(isSkill ? [] : findTemplates(where, ofTemplates), findSkills(where, ofSkills), where);
  const name = isSkill ? wanted.slice(SKILL.length) : wanted;
  const called = byName.get(name);
  if (called) {
    const prompt = called.read();
    if (isSkill || isUserInvocable(prompt)) return { name: called.name, prompt };
    const advice = prompt.kind === "skill" ? ` To make the lead follow it anyway, use /skill:${name}.` : "";
    throw new UsageError(`/${written} is not for a person to call: ${prompt.path} has user-invocable: false.${advice}`);
  }
  const names = [...byName.keys()];
  if (isSkill)
    throw new UsageError([`There is no skill "${name}". ${suggest(name, names)}`, ...ofSkills.warnings].join("\n"));
  if (wanted.startsWith("mcp__")) return undefined;
  // It may lie in a folder that could not be searched.
  if (ofTemplates.warnings.size > 0) throw new UsageError([...ofTemplates.warnings].join("\n"));
  // Only what can hardly be a task is taken for a slip.
  if (existsSync(`/${written}`) || (args && !nearest(name, names))) return undefined;
  throw new UsageError(`There is no prompt template "${written}". ${suggest(name, names)}`);
}

/** `team/review.md` is `team:review`, and `review` as well. For one name, the first wins. */
export function findTemplates(where: Where, findings: Findings, mayRead?: MayRead): Callable[] {
  const templates = new Map<string, Callable>();
  const stem = (path: string) => path.replace(/\.md$/i, "").replaceAll(sep, ":");
  for (const folder of where.folders.prompts) {
    for (const path of folder.inline ? [folder.path] : markdownFiles(folder.path, findings)) {
      const source = { ...folder, path };
      const bare = folder.inline?.name ?? stem(basename(path));
      const inFolder = stem(relative(folder.path, path)) || bare;
      const name = qualified(inFolder, source).toLowerCase();
      const winner = templates.get(name);
      const read = () => within(path, () => readPrompt("template", source, where, mayRead));
      if (winner) findings.drop(path, `the template /${name}: ${winner.source.path} wins`);
      else templates.set(name, { name, aliases: [inFolder, qualified(bare, source), bare], source, read });
    }
  }
  return [...templates.values()];
}

/** By lower-case name. A template comes before a skill, and what is in a package gets only the names that are left. */
export function callables(templates: Callable[], skills: SkillFile[], where: Where): Map<string, Callable> {
  const ofSkills = skills.map((skill) => ({ ...skill, read: () => promptOf(skill, where) }));
  const byName = new Map<string, Callable>();
  const give = (name: string, to: Callable) => byName.has(name.toLowerCase()) || byName.set(name.toLowerCase(), to);
  const isOwn = ({ source }: Callable) => !source.package;
  // A project's `team/review.md` is /review before the user's own `review.md` is.
  for (const each of templates.filter(isOwn)) for (const name of [each.name, ...each.aliases]) give(name, each);
  for (const each of [...templates, ...ofSkills]) give(each.name, each);
  for (const each of [...ofSkills.filter(isOwn), ...templates, ...ofSkills])
    for (const name of each.aliases) give(name, each);
  return byName;
}

function promptOf(skill: SkillFile, where: Where): Prompt {
  const { name, source, prompt, problem } = skill;
  if (!prompt) throw new UsageError(`${source.path}: ${problem}`);
  if (overrideOf(skill, where) !== "off") return prompt;
  throw new UsageError(`The skill ${name} is off in Claude Code's skillOverrides.`);
}
