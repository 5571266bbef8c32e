import { execFile } from "node:child_process";
import { hostname } from "node:os";
import { promisify } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { localDay } from "../../system/clock.ts";
import { findCheckout } from "../../system/paths.ts";
import { newSpanId } from "../engine/trace-ids.ts";
import { holdsHome } from "../workspace/checkpoints/folder.ts";

const GIT_MS = 5000;

/** The part of a `run.started` that is new at every start: which Brood it is, where, and on what code. */
export async function describeStart(cwd: string, env: NodeJS.ProcessEnv) {
  return {
    type: "run.started" as const,
    span: newSpanId(),
    pid: process.pid,
    version: manifest.version,
    host: hostname(),
    commit: findCheckout(cwd) && (await askGit(cwd, env, "rev-parse", "--verify", "HEAD")),
  };
}

/** For the system prompt. The count takes a look at every file, so only a run's first start makes it. */
export async function findFacts(cwd: string, env: NodeJS.ProcessEnv, start: { hasPerson: boolean; isFirst: boolean }) {
  const [branch, uncommitted] = findCheckout(cwd)
    ? await Promise.all([
        askGit(cwd, env, "branch", "--show-current"),
        start.isFirst ? countUncommitted(cwd, env) : undefined,
      ])
    : [];
  return { date: localDay(Date.now()), hasPerson: start.hasPerson, branch, uncommitted };
}

/** `git status` would run a repository's filters, in one that the person may not trust. */
async function countUncommitted(cwd: string, env: NodeJS.ProcessEnv): Promise<number | undefined> {
  const filters = (await askGit(cwd, env, "config", "--name-only", "--get-regexp", "^filter\\.")) ?? "";
  const off = filters.split("\n").filter(Boolean);
  const emptied = off.flatMap((key, index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, ""],
  ]);
  const own = { ...env, ...Object.fromEntries(emptied), GIT_CONFIG_COUNT: String(off.length), GIT_OPTIONAL_LOCKS: "0" };
  const status = await askGit(cwd, own, "status", "--porcelain", "--ignore-submodules", "--no-renames");
  return status?.split("\n").filter(Boolean).length;
}

/** The top of what checkpoints take in: the whole checkout, unless that ignores the run's folder or is a home folder. */
export async function findRoot({ cwd, project }: { cwd: string; project: string }, env: NodeJS.ProcessEnv) {
  const checkout = findCheckout(cwd);
  const isIgnored = checkout && checkout !== cwd && (await askGit(cwd, env, "check-ignore", "."));
  const folders = [checkout ?? project, project].filter((folder) => !(isIgnored && folder === checkout));
  return folders.find((folder) => !holdsHome(folder, env)) ?? cwd;
}

/** Undefined for any failure: a repository may have no commit, and a run needs no git. */
async function askGit(cwd: string, env: NodeJS.ProcessEnv, ...args: string[]): Promise<string | undefined> {
  // Started from a git hook, Brood would inherit the folder of the person's own commit.
  const options = { cwd, env: { ...env, GIT_DIR: undefined }, timeout: GIT_MS };
  const git = await promisify(execFile)("git", ["-c", "core.fsmonitor=false", ...args], options).catch(() => undefined);
  return git?.stdout.trim();
}
