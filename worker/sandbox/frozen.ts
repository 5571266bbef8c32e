import { execFile } from "node:child_process";
import { glob, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

/** What tells a program outside the sandbox to run something: Brood, another agent, an editor, a shell. */
const SETTINGS = [
  ...[".brood", ".config/brood", ".mcp.json", ".claude", ".pi", ".vscode", ".idea"],
  ...[".gitconfig", ".config/git", ".gitmodules", ".ripgreprc"],
  ...[".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile"],
];
const IN_GIT_FOLDER = ["config", "config.worktree", "hooks", "modules", "worktrees"];
const GIT_TIMEOUT_MS = 10_000;

/** The paths in the writable folders through which a write would come to run outside the sandbox. */
export async function frozenPaths(write: string[], cwds: string[]): Promise<string[]> {
  const folders = [...new Set([...write, ...cwds])];
  const settings = folders.flatMap((folder) => SETTINGS.map((name) => join(folder, name)));
  const repositories = await Promise.all(folders.map(repositoryPaths));
  const hooks = await Promise.all([...new Set(cwds)].map(hooksFolder));
  return [...settings, ...repositories.flat(), ...hooks.flat()];
}

/** The rest of `.git` stays writable, so that a command can stage and commit. */
async function repositoryPaths(folder: string): Promise<string[]> {
  const paths: string[] = [];
  for await (const found of glob([".git", "*/.git", "*/*/.git"], { cwd: folder })) {
    const git = join(folder, found);
    const isFolder = (await stat(git).catch(() => undefined))?.isDirectory();
    paths.push(...(isFolder ? IN_GIT_FOLDER.map((name) => join(git, name)) : [git]));
  }
  return paths;
}

/** `core.hooksPath` may put the hooks among the project's files. */
async function hooksFolder(cwd: string): Promise<string[]> {
  return promisify(execFile)("git", ["rev-parse", "--git-path", "hooks"], { cwd, timeout: GIT_TIMEOUT_MS }).then(
    ({ stdout }) => [resolve(cwd, stdout.trim())],
    () => [], // There is no repository, or no git.
  );
}
