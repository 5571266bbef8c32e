import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, UsageError } from "../../system/errors.ts";
import { foldersUpward } from "../../system/paths.ts";
import { clipLine } from "../../system/text/clip.ts";
import { isJudged, type MayRead } from "./admission.ts";
import { markdownFiles, SKILL_FILE } from "./files.ts";
import type { Findings } from "./findings.ts";
import type { SourceFolder, Where } from "./paths.ts";
import { overrideOf, skillRules } from "./templates/claude-settings.ts";
import { type Prompt, qualified, readPrompt } from "./templates/prompt.ts";
import { fillVariables } from "./variables.ts";

export interface Skill {
  /** A package's is `package:name`. */
  name: string;
  /** Its name without the package, and its folder's. Another skill may have one of these as its name. */
  aliases: string[];
  description: string;
  path: string;
  /** With its variables filled in. */
  body: string;
  /** Only a person can call for it. */
  hidden: boolean;
  /** It comes from outside its usual folder, so an agent's own rules bind it too. */
  isJudged: boolean;
  /** Those that its file uses, for a model that reads the file itself. */
  variables?: Record<string, string>;
}

/** One that cannot be read still has its folder's name, so that a call of it says why. */
export type SkillFile = Pick<Skill, "name" | "aliases"> & { source: SourceFolder } & (
    | { prompt: Prompt; problem?: undefined }
    | { prompt?: undefined; problem: string }
  );

/** Every description is in every request. */
const MAX_DESCRIPTION = 500;

/** The project's skills, the user's, the packages' and Brood's own. For one name, the first wins. */
export function readSkills(where: Where, findings: Findings, mayRead?: MayRead, folders?: SourceFolder[]): Skill[] {
  const ruleOn = skillRules(where);
  return findSkills(where, findings, mayRead, folders).flatMap((skill) => {
    const { name, aliases, source, prompt } = skill;
    if (!prompt) return [];
    const { path, body, fields } = prompt;
    const [rule, override] = [ruleOn([name, ...aliases]), overrideOf(skill, where)];
    const ban = rule ? `the rule ${rule}` : /^(off|user-invocable-only)$/.test(override ?? "") && "skillOverrides";
    findings.find("skill", name, path);
    if (ban) findings.drop(path, `the skill ${name}, from the list that agents see: ${ban} hides it`);
    const used = Object.entries(prompt.variables).filter(([variable]) => body.includes(variable));
    return {
      name,
      aliases,
      description: override === "name-only" ? "" : descriptionOf(prompt),
      path,
      body: fillVariables(body, prompt.variables),
      hidden: Boolean(ban) || fields.isTrue("disable-model-invocation"),
      isJudged: isJudged(source),
      ...(used.length > 0 && { variables: Object.fromEntries(used) }),
    };
  });
}

export function findSkills(
  where: Where,
  findings: Findings,
  mayRead?: MayRead,
  folders = [...where.folders.skills, ...shippedFolder()],
): SkillFile[] {
  const skills = new Map<string, SkillFile>();
  const broken: SkillFile[] = [];
  for (const folder of folders) {
    for (const path of markdownFiles(folder.path, findings, SKILL_FILE)) {
      if (where.sent?.replaced.includes(path)) continue;
      // Pi also takes a file that lies in the folder itself.
      const isLoose = !SKILL_FILE.test(basename(path));
      if (isLoose && ![path, dirname(path)].includes(folder.path)) continue;
      const skill = readSkill({ ...folder, path }, isLoose, where, mayRead);
      const winner = skills.get(skill.name.toLowerCase());
      if (!skill.prompt) broken.push(skill);
      else if (isLoose && !skill.prompt.fields.text("description"))
        findings.drop(path, "the whole file: a skill that is not named SKILL.md needs a description");
      else if (winner) findings.drop(path, `the skill ${skill.name}: ${winner.source.path} wins`);
      else skills.set(skill.name.toLowerCase(), skill);
    }
  }
  for (const { source, problem } of broken) findings.warn(`Skipped ${source.path}: ${problem}`);
  return [...skills.values(), ...broken];
}

function readSkill(source: SourceFolder, isLoose: boolean, where: Where, mayRead?: MayRead): SkillFile {
  const stem = isLoose ? basename(source.path).replace(/\.md$/i, "") : basename(dirname(source.path));
  const named = (written: string) => {
    const name = qualified(written, source);
    const others = [name.slice(qualified("", source).length), stem, qualified(stem, source)];
    return { name, aliases: [...new Set(others)].filter((other) => other !== name), source };
  };
  try {
    const prompt = readPrompt("skill", source, where, mayRead);
    if (!isLoose && !descriptionOf(prompt)) throw new UsageError("The skill is empty.");
    return { ...named(clipLine(prompt.fields.text("name") ?? stem, 100)), prompt };
  } catch (error) {
    return { ...named(stem), problem: messageOf(error) };
  }
}

/** Without one, Claude Code and Pi take the first line. */
function descriptionOf({ fields, body }: Prompt): string {
  const description = fields.text("description") ?? /^#*\s*(.*)/.exec(body)?.[1];
  return clipLine([description, fields.text("when_to_use")].filter(Boolean).join(" "), MAX_DESCRIPTION);
}

/** This file lies deeper in the sources than in the bundle, so the package's root is searched for. */
function shippedFolder(): SourceFolder[] {
  const root = foldersUpward(import.meta.dirname).find((folder) => existsSync(join(folder, "package.json")));
  return root ? [{ path: join(root, "skills"), inProject: false, base: root }] : [];
}
