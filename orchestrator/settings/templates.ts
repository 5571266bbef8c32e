import { existsSync } from "node:fs";
import { basename, dirname, relative, sep } from "node:path";
import { UsageError, within } from "../../system/errors.ts";
import { markdownFiles, readText } from "./files.ts";
import { fillTemplate } from "./fill-template.ts";
import { Findings } from "./findings.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { checkLinks } from "./links.ts";
import { nearest, suggest } from "./nearest.ts";
import { foldersOf, type Where } from "./paths.ts";
import { readSkills } from "./skills.ts";
import { type Invocation, openProject } from "./sources.ts";

const CALL = /^\s*\/([\p{L}\p{N}_.:-]{1,1000})(?:\s+|$)/u;

interface Template {
  path: string;
  inProject: boolean;
}

/** Expands `/name args` and `/skill:name args`. Any other task comes back as it is. */
export async function expandTask(task: string, invocation: Invocation): Promise<string> {
  const [call, written] = CALL.exec(task) ?? [];
  if (!call || !written) return task;
  const name = written.toLowerCase();
  const args = task.slice(call.length).trimEnd();
  const { where } = openProject(invocation);
  if (name.startsWith("skill:")) return withSkill(name.slice("skill:".length), args, where);

  const findings = new Findings();
  const templates = findTemplates(where, findings);
  const template = templates.get(name);
  if (template) return fillTemplate(readTemplate(template, where), args);
  // It may lie in a folder that could not be searched.
  if (findings.warnings.size > 0) throw new UsageError([...findings.warnings].join("\n"));
  // "/health returns 500" is a task. Only what can hardly be one is taken for a slip.
  const names = [...templates.keys()];
  if (existsSync(`/${written}`) || (args && !nearest(name, names))) return task;
  throw new UsageError(`There is no prompt template "${written}". ${suggest(name, names)}`);
}

/** By lower-case name. `team/review.md` is both `team:review` and, unless that is taken, `review`. */
function findTemplates(where: Where, findings: Findings): Map<string, Template> {
  const templates = new Map<string, Template>();
  const stem = (path: string) => path.replace(/\.md$/i, "").toLowerCase();
  for (const { path: folder, inProject } of foldersOf("prompts", where)) {
    for (const path of markdownFiles(folder, findings)) {
      const fullName = stem(relative(folder, path)).replaceAll(sep, ":");
      if (templates.has(fullName))
        findings.drop(path, `the template /${fullName}: ${templates.get(fullName)?.path} wins`);
      else findings.find("template", `/${fullName}`, path);
      const template = { path, inProject };
      for (const name of [fullName, stem(basename(path))]) if (!templates.has(name)) templates.set(name, template);
    }
  }
  return templates;
}

/** Reads each one, to name those that cannot be used. */
export function checkTemplates(where: Where, findings: Findings): void {
  for (const template of new Set(findTemplates(where, findings).values()))
    findings.orSkip("a template", () => readTemplate(template, where));
}

function readTemplate({ path, inProject }: Template, where: Where): string {
  return within(path, () => {
    if (inProject) checkLinks(path, where);
    return splitFrontMatter(readText(path)).body;
  });
}

function withSkill(name: string, args: string, where: Where): string {
  const findings = new Findings();
  const skills = readSkills(where, findings);
  const skill = skills.find((skill) => skill.name.toLowerCase() === name);
  if (!skill) {
    const hint = suggest(
      name,
      skills.map((skill) => skill.name),
    );
    throw new UsageError([`There is no skill "${name}". ${hint}`, ...findings.warnings].join("\n"));
  }
  const heading = `Follow the skill "${skill.name}". Its relative paths start at ${dirname(skill.path)}.`;
  // A skill's `$1` is more often part of a shell example than a placeholder.
  const body = skill.body.includes("$ARGUMENTS") ? fillTemplate(skill.body, args) : `${skill.body}\n\n${args}`;
  return `${heading}\n\n${body}`.trim();
}
