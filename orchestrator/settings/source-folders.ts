import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { findCheckout, foldersUpward, isWithin } from "../../system/paths.ts";
import {
  claudeFolder,
  type Folders,
  homeFolder,
  piFolder,
  type SourceFolder,
  userFolder,
  type Where,
} from "./paths.ts";
import { isProject } from "./project.ts";

export type FileKind = keyof Where["folders"];

type SearchScope = Pick<Where, "cwd" | "project" | "env" | "importFrom">;

export const byKind = <Value>(of: (kind: FileKind) => Value): Record<FileKind, Value> => ({
  agents: of("agents"),
  skills: of("skills"),
  prompts: of("prompts"),
});

/** Where agents, skills and templates are without any setting: the project's, the nearest first, then the user's. */
export function usualFolders(where: SearchScope): Where["folders"] {
  const { project, env, importFrom } = where;
  const upward = searchedUpward(where);
  return byKind((kind): SourceFolder[] => {
    const shared = (folder: string, claude: string, pi: string, programs: readonly string[]) => [
      ...(kind === "skills" ? [join(folder, ".agents", kind)] : []),
      ...(programs.includes("claude") ? [join(claude, kind === "prompts" ? "commands" : kind)] : []),
      ...(programs.includes("pi") ? [join(pi, kind)] : []),
    ];
    const own = [
      join(userFolder(env), kind),
      ...shared(homeFolder(env), claudeFolder(env), piFolder(env), importFrom.own),
    ];
    const projects = [
      join(project, ".brood", kind),
      ...upward.flatMap((folder) => shared(folder, join(folder, ".claude"), join(folder, ".pi"), importFrom.project)),
    ];
    return [
      // A home folder can be the project folder too. What is there is still the user's own.
      ...projects
        .filter((path) => !own.includes(path))
        .map((path) => ({ path, inProject: true, base: dirname(dirname(path)) })),
      ...own.map((path) => ({ path, inProject: false, base: dirname(path) })),
    ];
  });
}

/** Claude Code takes a folder among its skills for a plugin if it has a manifest. */
export function pluginsAmongSkills({ folders, env }: Where, among = folders.skills): SourceFolder[] {
  return among
    .filter(({ path }) => path === join(claudeFolder(env), "skills") || path.endsWith("/.claude/skills"))
    .flatMap(({ path, inProject }) => namesIn(path).map((name) => ({ path: join(path, name), inProject })))
    .filter(({ path }) => existsSync(join(path, ".claude-plugin", "plugin.json")));
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return []; // The search for skills says what is wrong with it.
  }
}

/** The folders that may hold Pi's settings: the user's, then the project's, the outermost first. */
export function piFolders(where: SearchScope): SourceFolder[] {
  const { env, importFrom } = where;
  const own = piFolder(env);
  const projects = foldersToProject(where)
    .map((folder) => join(folder, ".pi"))
    .filter((path) => path !== own);
  return [
    ...(importFrom.own.includes("pi") ? [{ path: own, inProject: false }] : []),
    ...(importFrom.project.includes("pi") ? projects.toReversed().map((path) => ({ path, inProject: true })) : []),
  ];
}

/** From the working folder up to the project folder. */
export const foldersToProject = ({ cwd, project }: Pick<Where, "cwd" | "project">) =>
  foldersUpward(cwd).filter((folder) => isWithin(project, folder));

/** Claude Code and Pi go on to the repository's root. Outside one, only what lies below the home folder is the user's. */
function searchedUpward(where: SearchScope): string[] {
  const [checkout, home] = [findCheckout(where.project), homeFolder(where.env)];
  const above = foldersUpward(where.project).slice(1);
  return [
    ...foldersToProject(where),
    ...above.filter((folder) => folder !== home && isWithin(checkout ?? home, folder)),
  ];
}

/** A folder above the project may belong to the same clone. Any other is the user's own, as is the home folder. */
export function projectAround(folder: string, { project, env }: Folders): string | undefined {
  const home = homeFolder(env);
  if (isWithin(project, folder) && !isWithin(project, home)) return project;
  if (folder === project) return project === home ? undefined : project;
  return foldersUpward(folder).find((each) => isProject(each) && !isWithin(each, home));
}

/** What a folder's links and imports may not leave without trust. A download has no `.git` to show where it begins. */
export function rootOf(folder: string, where: Folders): string | undefined {
  return isWithin(folder, homeFolder(where.env)) ? undefined : (projectAround(folder, where) ?? folder);
}
