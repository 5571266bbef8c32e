import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { foldersUpward } from "../../system/paths.ts";
import { clipLine } from "../../system/text/clip.ts";
import { markdownFiles, readText } from "./files.ts";
import type { Findings } from "./findings.ts";
import { Fields, splitFrontMatter } from "./front-matter.ts";
import { checkLinks } from "./links.ts";
import { foldersOf, type Where } from "./paths.ts";

export interface Skill {
  name: string;
  description: string;
  path: string;
  body: string;
  /** Only a person can call for it, with `/skill:name`. */
  hidden: boolean;
}

const SKILL_FILE = /^skill\.md$/i;
const KEYS = ["name", "description", "disable-model-invocation", "allowed-tools", "license", "metadata", "version"];
/** Every description is in every request. */
const MAX_DESCRIPTION = 500;

/** The project's skills, the user's and Brood's own. For one name, the first wins. */
export function readSkills(where: Where, findings: Findings): Skill[] {
  const skills = new Map<string, Skill>();
  for (const { path: folder, inProject } of [...foldersOf("skills", where), ...shippedFolder()]) {
    for (const path of markdownFiles(folder, findings, SKILL_FILE).filter((path) => SKILL_FILE.test(basename(path)))) {
      const skill = findings.orSkip(path, () => {
        if (inProject) checkLinks(path, where);
        return readSkill(path);
      });
      if (!skill) continue;
      const winner = skills.get(skill.name.toLowerCase());
      if (winner) findings.drop(path, `the skill ${skill.name}: ${winner.path} wins`);
      else skills.set(skill.name.toLowerCase(), skill);
    }
  }
  for (const { name, path } of skills.values()) findings.find("skill", name, path);
  return [...skills.values()];
}

function readSkill(path: string): Skill {
  const { head = "", body } = splitFrontMatter(readText(path));
  const fields = new Fields(head, KEYS);
  const description = fields.text("description");
  if (!description) throw new UsageError("A skill needs a description in its front matter.");
  return {
    name: clipLine(fields.text("name") ?? basename(dirname(path)), 100),
    description: clipLine(description, MAX_DESCRIPTION),
    path,
    body,
    hidden: fields.isTrue("disable-model-invocation"),
  };
}

/** This file lies deeper in the sources than in the bundle, so the package's root is searched for. */
function shippedFolder() {
  const root = foldersUpward(import.meta.dirname).find((folder) => existsSync(join(folder, "package.json")));
  return root ? [{ path: join(root, "skills"), inProject: false }] : [];
}
