import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { messageOf } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { MANAGED_FOLDER } from "../claude/managed.ts";
import { isPresent, markdownFiles, readText } from "../files.ts";
import type { Findings } from "../findings.ts";
import { claudeFolder, piFolder, type SentInstructions, userFolder, type Where } from "../paths.ts";
import { foldersToProject, projectAround, rootOf } from "../source-folders.ts";
import { parseRuleFile } from "./path-rules.ts";

/** A file that is read for where it lies, and not because another imports it. */
export interface Source {
  path: string;
  /** The folder that it speaks for. */
  folder: string;
  /** What its links and imports may not leave without trust. The user's own files have none. */
  root?: string;
  kind?: SentInstructions["kind"];
  /** On a pool's machine: the sender has admitted it, and followed its imports. */
  isSent?: true;
  /** Of a rule that holds only for some files. */
  paths?: string[];
  /** Why it is a folder of rules that cannot be listed. */
  problem?: string;
}

const IN_PROMPT_FOLDER = /(^|\/)\.(claude|pi|brood)\/(agents|commands|prompts)(\/|$)/;

/** The user's own, which hold in every project. */
export function ownSources(where: Where, findings: Findings): Source[] {
  const { project, env, importFrom } = where;
  const at = (folder: string) => (path: string) => ({ path, folder });
  const [managed, claude, pi, brood] = [MANAGED_FOLDER, claudeFolder(env), piFolder(env), userFolder(env)];
  const sources: Source[] = [];
  if (importFrom.own.includes("claude")) {
    const find = finderIn(claude, findings);
    const memory = join(claude, "projects", project.replace(/[^a-z\d]/gi, "-"), "memory", "MEMORY.md");
    if (existsSync(memory)) findings.drop(memory, "the notes: Claude Code wrote them for itself");
    sources.push(
      ...finderIn(managed, findings)("CLAUDE.md").map((path) => ({ path, folder: managed, kind: "managed" as const })),
      ...find("CLAUDE.md").map(at(claude)),
      ...find("rules").flatMap((rules) => rulesIn(rules, { folder: project })),
    );
  }
  if (importFrom.own.includes("pi"))
    sources.push(...finderIn(pi, findings)("AGENTS.override.md", "AGENTS.md", "CLAUDE.md").map(at(pi)));
  return [
    ...sources,
    ...finderIn(brood, findings)("AGENTS.override.md", "AGENTS.md").map(at(brood)),
    ...sentFor(undefined, where),
  ];
}

const sentFor = (folder: string | undefined, { sent, project }: Where) =>
  (sent?.instructions ?? [])
    .filter((each) => each.folder === folder)
    .map((each): Source => ({ ...each, folder: folder ?? project, isSent: true }));

/** Those of one folder, the weakest first. */
export function sourcesIn(folder: string, where: Where, findings: Findings): Source[] {
  // There `agents/claude.md` is an agent, and `commands/agents.md` a template.
  if (IN_PROMPT_FOLDER.test(relative(where.project, folder))) return [];
  const project = projectAround(folder, where);
  const place = { folder, root: rootOf(folder, where) };
  const at = (path: string): Source => ({ path, ...place });
  const find = finderIn(folder, findings);
  const sources = find("AGENTS.override.md", "AGENTS.md").map(at);
  if (where.importFrom[project ? "project" : "own"].includes("claude")) {
    sources.push(...find("CLAUDE.md").map(at));
    for (const findInner of find(".claude").map((inner) => finderIn(inner, findings))) {
      sources.push(...[...findInner("AGENTS.md"), ...findInner("CLAUDE.md")].map(at));
      sources.push(...findInner("rules").flatMap((rules) => rulesIn(rules, place)));
    }
  }
  // The local file is the user's own too, so a project cannot turn it off.
  const { own, local = own } = where.importFrom;
  if ((project ? local : own).includes("claude")) sources.push(...find("CLAUDE.local.md").map(at));
  return [...sources, ...sentFor(folder, where)];
}

/** Those of a folder that the run did not start in. Its skills are not in the list that an agent begins with. */
export function sourcesInSubfolder(folder: string, where: Where, findings: Findings): Source[] {
  const path = join(folder, ".claude", "skills");
  const isNew = where.importFrom.project.includes("claude") && !isWithin(folder, where.cwd) && existsSync(path);
  return [...sourcesIn(folder, where, findings), ...(isNew ? [{ path, folder, kind: "skills" as const }] : [])];
}

/** `SYSTEM.md` and `APPEND_SYSTEM.md`. As in Pi, a project's takes the place of the user's only if it is trusted. */
export function piPrompts(cwd: string, where: Where, findings: Findings): Source[] {
  const { project, env, importFrom, isTrusted } = where;
  const inProject = importFrom.project.includes("pi") ? foldersToProject({ cwd, project }) : [];
  const kind = "Pi's prompt" as const;
  return ["SYSTEM.md", "APPEND_SYSTEM.md"].flatMap((name) => {
    const find = (folder: string) => finderIn(folder, findings)(name).map((path) => ({ path, folder, kind }));
    const own = importFrom.own.includes("pi") ? find(piFolder(env)) : [];
    const [nearest] = inProject.flatMap((folder) => find(join(folder, ".pi")));
    if (!nearest) return own;
    if (isTrusted) for (const { path } of own) findings.drop(path, `the instructions: ${nearest.path} wins`);
    return [...(isTrusted ? [] : own), { ...nearest, root: rootOf(dirname(nearest.folder), where) ?? project }];
  });
}

/** Finds the first of some names in a folder, in any letter case. The exact spelling wins. */
function finderIn(folder: string, findings: Findings): (...names: string[]) => string[] {
  let listed: string[] | undefined;
  try {
    listed = readdirSync(folder).sort();
  } catch (error) {
    // A folder that may be entered and not listed is still asked for each name.
    if ((error as NodeJS.ErrnoException).code !== "EACCES") listed = [];
  }
  const spellingsOf = (name: string) => {
    if (!listed) return isPresent(join(folder, name)) ? [name] : [];
    const alike = listed.filter((entry) => entry.toLowerCase() === name.toLowerCase());
    return alike.sort((a, b) => Number(b === name) - Number(a === name));
  };
  return (...names) => {
    const [first, ...losers] = names.flatMap(spellingsOf).map((name) => join(folder, name));
    for (const loser of losers) findings.drop(loser, `the instructions: ${first} wins`);
    return first ? [first] : [];
  };
}

function rulesIn(rules: string, place: Pick<Source, "folder" | "root">): Source[] {
  const unlisted: Source[] = [];
  const files = markdownFiles(rules, {
    orSkip(path, list) {
      try {
        return list();
      } catch (error) {
        return void unlisted.push({ path, ...place, problem: messageOf(error) });
      }
    },
  });
  return [...files.map((path): Source => ({ path, ...place, kind: "rule", paths: pathsOf(path) })), ...unlisted];
}

function pathsOf(rule: string): string[] | undefined {
  try {
    const { paths } = parseRuleFile(readText(rule));
    return paths.length > 0 ? paths : undefined;
  } catch {
    return undefined; // So it is wanted at once, and reading it then says what is wrong.
  }
}
