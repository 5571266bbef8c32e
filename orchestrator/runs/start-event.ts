import { execFile } from "node:child_process";
import { hostname } from "node:os";
import { promisify } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { findCheckout } from "../../system/paths.ts";
import { newSpanId } from "../engine/trace-ids.ts";

const GIT_MS = 5000;

/** The part of a `run.started` that is new at every start: which Brood it is, where, and on what code. */
export async function describeStart(cwd: string, env: NodeJS.ProcessEnv) {
  return {
    type: "run.started" as const,
    span: newSpanId(),
    pid: process.pid,
    version: manifest.version,
    host: hostname(),
    commit: findCheckout(cwd) && (await headCommit(cwd, env)),
  };
}

/** A repository with no commit has none to name, and a run needs no git. */
async function headCommit(cwd: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  // Started from a git hook, Brood would inherit the folder of the person's own commit.
  const options = { cwd, env: { ...env, GIT_DIR: undefined }, timeout: GIT_MS };
  const git = await promisify(execFile)("git", ["rev-parse", "--verify", "HEAD"], options).catch(() => undefined);
  return git?.stdout.trim();
}
