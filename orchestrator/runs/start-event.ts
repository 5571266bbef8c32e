import { hostname } from "node:os";
import manifest from "../../package.json" with { type: "json" };
import { localDay } from "../../system/clock.ts";
import { findCheckout } from "../../system/paths.ts";
import { newSpanId } from "../engine/trace-ids.ts";
import { askGit } from "../workspace/root.ts";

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
