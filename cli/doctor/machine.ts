import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { plural } from "../../dashboard/text.ts";
import { checkExtensions } from "../../orchestrator/runs/check-extensions.ts";
import { checkSandbox } from "../../orchestrator/runs/check-sandbox.ts";
import { storeFolder } from "../../orchestrator/settings/paths.ts";
import type { Settings } from "../../orchestrator/settings/settings.ts";
import { messageOf } from "../../system/errors.ts";
import { foldersUpward } from "../../system/paths.ts";
import { hasProgram } from "../../system/programs.ts";
import { openService } from "../service.ts";
import { type Check, ok, problem, warn } from "./check.ts";

const LOW_SPACE_MB = 100;
const NEWEST_RUNS_READ = 50;
const MKFIFO_MS = 10_000;

/** It changes nothing: a store that does not exist yet is judged by the folder that it would be made in. */
export async function checkStore(cwd: string, env: NodeJS.ProcessEnv): Promise<Check[]> {
  const store = storeFolder(env);
  const existing = foldersUpward(store).find(existsSync) ?? store;
  if (!statSync(existing).isDirectory() || !may(constants.R_OK | constants.W_OK | constants.X_OK, existing))
    return [problem("Store", `${existing} is not a folder that you can write in. Fix that, or set BROOD_HOME to one.`)];

  const { bavail, bsize } = statfsSync(existing);
  const freeMb = Math.floor((bavail * bsize) / 2 ** 20);
  const runs = openService({ cwd, options: {} }, env);
  const stored = await runs.stored({ local: true });
  const checks = [ok("Store", `${store} holds ${plural(stored.length, "run")}`)];
  if (freeMb < LOW_SPACE_MB)
    checks.push(problem("Store", `Only ${freeMb} MB are free. \`brood prune\` deletes old runs.`));
  for (const listing of await runs.list(stored.slice(0, NEWEST_RUNS_READ)))
    if (listing.status === "unreadable") checks.push(warn("Store", listing.error));
  return checks;
}

/** Every command's output goes through a named pipe there. */
export async function checkTemporaryFolder(): Promise<Check> {
  const pipe = join(tmpdir(), `brood-${randomUUID()}.pipe`);
  try {
    await promisify(execFile)("mkfifo", [pipe], { timeout: MKFIFO_MS });
    await rm(pipe);
    return ok("Temporary folder", tmpdir());
  } catch (error) {
    const reason = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
    return problem(
      "Temporary folder",
      `No command can run, since ${tmpdir()} cannot be used (${reason}). Set TMPDIR to a folder that you can write in.`,
    );
  }
}

/** The programs that a run here would start. Only the sandbox and the extensions are really started. */
export async function checkPrograms(settings: Settings, env: NodeJS.ProcessEnv): Promise<Check[]> {
  const { mcpServers, runtimes, sandbox, extensions, project } = settings;
  const checks: Check[] = [];
  const need = (program: string, user: string, level = problem, path = env.PATH) => {
    if (!hasProgram(program, path))
      checks.push(level("Programs", `${user} needs ${program}, which was not found. Install it, or put it on PATH.`));
  };
  need("bash", "The bash tool");
  need("git", "A worktree", warn);
  for (const [name, server] of Object.entries(mcpServers))
    if ("command" in server) need(server.command, `The MCP server ${name}`, problem, server.env.PATH);
  for (const [name, { command }] of Object.entries(runtimes)) need(command[0] ?? "", `The runtime ${name}`);
  if (checks.length === 0) checks.push(ok("Programs", "all that the settings name are there"));
  const passes = (subject: string, text: string, trial: Promise<unknown>) =>
    trial.then(
      () => ok(subject, text),
      (error: unknown) => problem(subject, messageOf(error)),
    );
  if (sandbox) checks.push(await passes("Sandbox", "starts", checkSandbox(env)));
  if (extensions.length > 0) {
    const trial = checkExtensions(settings, project, (message) => checks.push(warn("Extensions", message)));
    checks.push(await passes("Extensions", "load", trial));
  }
  return checks;
}

function may(access: number, path: string): boolean {
  try {
    accessSync(path, access);
    return true;
  } catch {
    return false;
  }
}
