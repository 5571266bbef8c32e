import { existsSync } from "node:fs";
import { basename, dirname, relative, sep } from "node:path";
import { UsageError } from "../../protocol/errors.ts";
import { markdownFiles, readText } from "./files.ts";
import { fillTemplate } from "./fill-template.ts";
import { Findings } from "./findings.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { within } from "./layers.ts";
import { nearest, suggest } from "./nearest.ts";
import { foldersOf, type Where } from "./places.ts";
import { projectFolder } from "./project.ts";
import { readSkills } from "./skills.ts";

const CALL = /^\s*\/([\p{L}\p{N}_.:-]{1,1000})(?:\s+|$)/u;

/** Expands `/name args` and `/skill:name args`. Any other task comes back as it is. */
export async function expandTask(task: string, { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv }): Promise<string> {
  const [call, written] = CALL.exec(task) ?? [];
  if (!call || !written) return task;
  const name = written.toLowerCase();
  const args = task.slice(call.length).trimEnd();
  const where = { project: projectFolder(cwd), env };
  if (name.startsWith("skill:")) return withSkill(name.slice("skill:".length), args, where);

  const templates = findTemplates(where, new Findings());
  const path = templates.get(name);
  if (path) return fillTemplate(readTemplate(path), args);
  // "/health returns 500" is a task. Only what can hardly be one is taken for a slip.
  const names = [...templates.keys()];
  if (existsSync(`/${written}`) || (args && !nearest(name, names))) return task;
  throw new UsageError(`There is no prompt template "${written}". ${suggest(name, names)}`);
}

/** Paths by lower-case name. `team/review.md` is both `team:review` and, unless that is taken, `review`. */
export function findTemplates(where: Where, findings: Findings): Map<string, string> {
  const templates = new Map<string, string>();
  const stem = (path: string) => path.replace(/\.md$/i, "").toLowerCase();
  for (const { path: folder } of foldersOf("prompts", where)) {
    for (const path of markdownFiles(folder, findings)) {
      const fullName = stem(relative(folder, path)).replaceAll(sep, ":");
      if (templates.has(fullName)) findings.drop(path, `the template /${fullName}: ${templates.get(fullName)} wins`);
      else findings.find("template", `/${fullName}`, path);
      for (const name of [fullName, stem(basename(path))]) if (!templates.has(name)) templates.set(name, path);
    }
  }
  return templates;
}

export function readTemplate(path: string): string {
  return within(path, () => splitFrontMatter(readText(path)).body);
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
