import { relative, resolve } from "node:path";
import { describePause } from "../../dashboard/text.ts";
import { warnOfCalls } from "../../orchestrator/runs/expand-task.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import type { NewRun, ResumeChoices, StartRequest } from "../../orchestrator/runs/start-request.ts";
import type { Flags, Plan } from "../../protocol/plan.ts";
import { pauseOf } from "../../state/pause.ts";
import { PoolNews } from "../../state/pool-news.ts";
import { RunReader } from "../../state/reader.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { realPath } from "../../system/real-path.ts";
import { EXIT, exitAfter, STOP_SIGNALS } from "../exit.ts";
import { lookAtInput, onLateInput } from "../input/stray-input.ts";
import { readTask } from "../input/task.ts";
import { print, tell, warn } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService, type Where } from "../service.ts";
import { catchSignals } from "../signals.ts";
import type { RunOptions } from "./flags.ts";

const STRAY_INPUT =
  'Standard input has data that is not part of the task. To add it, put - after the task: brood run "TASK" -. To leave it out, add </dev/null.';
const UNREAD_INPUT =
  "Standard input is an open pipe, and a detached run does not see what comes on it. To wait for that and add it to the task, put - after the task.";

type RunInvocation = Invocation<RunOptions & { workflow?: string }>;

export async function readNewRun({ cwd, args, options }: RunInvocation): Promise<NewRun> {
  const { workflow: file, ...given } = options;
  const flags = await readFlags(given);
  const workflow = file === undefined ? undefined : resolve(file);
  const { task, flags: added, warnings } = await readTask(args, { cwd, flags, env: process.env, workflow });
  const plan: Plan = workflow === undefined ? { kind: "task", task } : { kind: "workflow", file: workflow, task };
  return { kind: "new", plan, cwd, flags: { ...flags, ...added }, warnings };
}

export async function run(invocation: RunInvocation) {
  const { args, options } = invocation;
  const request = await readNewRun(invocation);
  const readsInput = args[0] === undefined || args.includes("-");
  if (!readsInput && !options.detach && !options.keepAlive)
    return runBesideInput(invocation, { ...request, pool: options.pool }, options.json);
  const input = readsInput ? "none" : lookAtInput();
  if (input === "data") throw new UsageError(STRAY_INPUT);
  if (input === "silent") warn(UNREAD_INPUT);
  return start(openService(invocation), request, options);
}

export async function batch(invocation: Invocation<RunOptions, [string]>) {
  const {
    cwd,
    args: [file],
    options,
  } = invocation;
  const flags = await readFlags(options);
  const records = await (await import("../input/batch-file.ts")).readBatchFile(file);
  // Relative and through no link, so that it holds in a worktree and in another checkout.
  const jobs = records.map(({ job }) =>
    job.cwd ? { ...job, cwd: relative(cwd, realPath(resolve(job.cwd))) || "." } : job,
  );
  const plan: Plan = { kind: "batch", file: resolve(file), jobs };
  const source = { file, lines: records.map(({ line }) => line) };
  const tasks = jobs.map(({ task }) => task);
  const warnings = await warnOfCalls(tasks, { cwd, flags, env: process.env });
  return start(openService(invocation), { kind: "new", plan, source, cwd, flags, warnings }, options);
}

export async function resume(invocation: Invocation<RunOptions & ResumeChoices & { all?: boolean }>) {
  const {
    args: [reference],
    options,
  } = invocation;
  const { all, message, fresh, restore, allowMissing, trustRun, ...given } = options;
  const flags = await readFlags(given);
  if (all) {
    const { name, json, pool } = given;
    const forOne = {
      "a run": reference,
      "--message": message,
      "--fresh": fresh,
      "--trust-run": trustRun,
      "--name": name,
      "--json": json,
      "--pool": pool,
    };
    const [wrong] = Object.entries(forOne).find(([, value]) => value !== undefined) ?? [];
    if (wrong) throw new UsageError(`--all does not go with ${wrong}. Leave one of them out.`);
    return (await import("./resume-all.ts")).resumeAll(invocation, { flags, restore, allowMissing });
  }
  const runs = openService(invocation);
  const run = await runs.find(reference);
  return start(runs, { kind: "resume", run, message, fresh, restore, allowMissing, trustRun, flags }, options);
}

export async function fork(invocation: Invocation<RunOptions & { at: number; message?: string; trustRun?: boolean }>) {
  const {
    args: [reference],
    options,
  } = invocation;
  const { at, message, trustRun, ...given } = options;
  const flags = await readFlags(given);
  const runs = openService(invocation);
  const run = await runs.find(reference);
  return start(runs, { kind: "fork", run, at, message, trustRun, flags }, options);
}

/** The far side of `--detach`. */
export async function supervise(invocation: Invocation) {
  const signals = catchSignals();
  const runs = openService(invocation);
  const run = await runs.acceptDetached();
  if (run) {
    signals.suspend(run);
    const [warning] = await Promise.all([run.exported, run.outcome.catch(() => {})]);
    if (warning) await runs.recordWarning(run.id, warning);
  }
  // A watchdog must hear of a signal that came too late for the journal.
  return signals.first && exitAfter(signals.first);
}

/** The far side of `--keep-alive`. */
export function watchdog(invocation: Invocation) {
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => stop.abort(signal));
  return openService(invocation).runWatchdog(stop.signal);
}

/** The options that a run keeps. It has the schema itself, so that a resume does not need its file. */
async function readFlags({ json, detach, pool, schema, ...flags }: RunOptions): Promise<Flags> {
  if (schema === undefined) return flags;
  return { ...flags, schema: await (await import("../input/schema-file.ts")).readSchemaFile(schema) };
}

/** Resolves to the command's exit status. */
async function start(runs: Runs, asked: StartRequest, { json, detach, pool }: RunOptions): Promise<number> {
  const request = { ...asked, pool };
  const isKeptAlive = !detach && (await runs.willKeepAlive(request));
  if (!detach && !isKeptAlive) {
    const { foreground } = await import("../foreground.ts");
    return foreground((interactive, signal) => runs.start({ ...request, interactive }, signal), { json });
  }
  const flags = isKeptAlive ? { ...request.flags, keepAlive: true } : request.flags;
  const { run, warnings } = await runs.detach({ ...request, flags });
  for (const warning of warnings) warn(warning);
  await print(run);
  if (pool || request.kind === "resume") await tellHoldUps(runs, run).catch((error) => warn(messageOf(error)));
  if (isKeptAlive && !request.flags.keepAlive)
    tell(`The run has --keep-alive, so it is detached. To turn that off, give --no-keep-alive.`);
  if (process.stdout.isTTY) tell(`The run goes on in the background. Look in with: brood watch ${run}`);
  return EXIT.succeeded;
}

/** What keeps a run that has just been started from going on. */
async function tellHoldUps(runs: Runs, id: string): Promise<void> {
  const { run, pool } = await runs.withView(id, (view) => new RunReader(view).read());
  const pause = pauseOf(run);
  for (const line of [...new PoolNews().take(id, pool), ...(pause ? [describePause(id, pause)] : [])]) tell(line);
}

/** Data that comes once the run has begun suspends it, since its answer would be made without that data. */
async function runBesideInput(where: Where, request: StartRequest, json?: boolean): Promise<number> {
  // Loaded first, which gives a program on the other side of a pipe that much more time.
  const [{ foreground }] = await Promise.all([
    import("../foreground.ts"),
    request.pool || import("../../orchestrator/runs/start.ts"),
  ]);
  if (lookAtInput() === "data") throw new UsageError(STRAY_INPUT);
  let isDropped = false;
  const status = await foreground(
    async (interactive, signal) => {
      const run = await openService(where).start({ ...request, interactive }, signal);
      onLateInput(() => {
        isDropped = true;
        run.suspend({ message: "Data came on standard input after the run had begun" });
      });
      return run;
    },
    { json },
  );
  if (isDropped) throw new UsageError(STRAY_INPUT);
  return status;
}
