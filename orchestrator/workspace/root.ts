import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { findCheckout } from "../../system/paths.ts";
import { holdsHome } from "./checkpoints/folder.ts";

const GIT_MS = 5000;

/** The top of what checkpoints take in: the whole checkout, unless that ignores the run's folder or is a home folder. */
export async function findRoot({ cwd, project }: { cwd: string; project: string }, env: NodeJS.ProcessEnv) {
  const checkout = findCheckout(cwd);
  const isIgnored = checkout && checkout !== cwd && (await askGit(cwd, env, "check-ignore", "."));
  const folders = [checkout ?? project, project].filter((folder) => !(isIgnored && folder === checkout));
  return folders.find((folder) => !holdsHome(folder, env)) ?? cwd;
}

/** Undefined for any failure: a repository may have no commit, and a run needs no git. */
export async function askGit(cwd: string, env: NodeJS.ProcessEnv, ...args: string[]): Promise<string | undefined> {
  // Started from a git hook, Brood would inherit the folder of the person's own commit.
  const options = { cwd, env: { ...env, GIT_DIR: undefined }, timeout: GIT_MS };
  const git = await promisify(execFile)("git", ["-c", "core.fsmonitor=false", ...args], options).catch(() => undefined);
  return git?.stdout.trim();
}
