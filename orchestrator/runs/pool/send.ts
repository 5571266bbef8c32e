import { hostname } from "node:os";
import { relative } from "node:path";
import type { Plan } from "../../../protocol/plan.ts";
import { redact } from "../../../protocol/secrets.ts";
import { carrierFromEnv } from "../../../protocol/trace-context.ts";
import { UsageError } from "../../../system/errors.ts";
import { outwaitDeadCommand } from "../../pool/claims.ts";
import { enqueueResume, enqueueRun } from "../../pool/enqueue.ts";
import { packProject } from "../../pool/files/pack-project.ts";
import type { Pool } from "../../pool/pool.ts";
import { describeWait, readRow, readSent } from "../../pool/run-row.ts";
import type { PersonsRequest, Sent } from "../../pool/sent.ts";
import { type Temporal, withTemporal } from "../../pool/temporal.ts";
import { projectFolder } from "../../settings/project.ts";
import { settingsGivenIn } from "../../settings/sent/given.ts";
import { packSettings } from "../../settings/sent/pack.ts";
import { repackSettings } from "../../settings/sent/repack.ts";
import { redactFields } from "../../store/redact-event.ts";
import { readRun, type ServiceContext } from "../context.ts";
import { checkRequest } from "../preflight.ts";
import { checkResumable, stillLive } from "../resume.ts";
import { secretsFor } from "../secrets.ts";
import type { NewRun, Resume } from "../start-request.ts";
import { checkTasksHere } from "./batch-check.ts";
import { resendWorkflow } from "./resend-workflow.ts";

/** `after` is the `seq` before the first event of this start. */
export interface Queued {
  run: string;
  after: number;
  warnings: string[];
}

/** Gives a start to the pool. What is wrong with it is a `UsageError`, and then nothing is queued, as after `signal`. */
export async function sendStart(
  context: ServiceContext,
  pool: Pool,
  request: NewRun | Resume,
  cwd: string,
  signal?: AbortSignal,
): Promise<Queued> {
  if (request.commandEnv)
    throw new UsageError("An environment cannot go to a pool: each machine has its own. Leave out `env`.");
  return withTemporal(pool, async (temporal) => {
    if (request.kind === "resume") return sendResume(context, pool, temporal, request, cwd);
    const { sent, request: first } = await packRun(pool, request).finally(() => signal?.throwIfAborted());
    return { run: await enqueueRun(pool, temporal, sent, first), after: 0, warnings: first.warnings };
  });
}

/** Checks what can be checked without a machine's keys and programs, and stores the project's files. */
async function packRun({ database, env }: Pool, request: NewRun): Promise<{ sent: Sent; request: PersonsRequest }> {
  const { plan, source, cwd, interactive = false, message, outer = carrierFromEnv(env) } = request;
  checkRequest(plan, request.flags);
  await checkTasksHere(request, env);
  const { project, travels, warnings: ofFiles } = await packProject(database, { cwd, env });
  // The tasks of a batch are on many machines, and can share no folder.
  const given = plan.kind === "batch" && !request.flags.readOnly ? { ...request.flags, worktree: true } : request.flags;
  const { sent: settings, flags, warnings, secrets } = await packSettings({ cwd, flags: given, env }, { travels });
  const sender = { host: hostname(), project: request.project ?? projectFolder(cwd), cwd };
  return {
    sent: {
      plan: redactFields(portable(plan, cwd, travels), secrets),
      source,
      flags,
      outer,
      sender,
      settings,
      project,
    },
    request: {
      interactive,
      message: redact(message, secrets),
      flags: {},
      warnings: [...(request.warnings ?? []), ...ofFiles, ...warnings],
    },
  };
}

export function portable(plan: Plan, cwd: string, travels: (path: string) => boolean): Plan {
  if (plan.kind !== "workflow") return plan;
  if (travels(plan.file)) return { ...plan, file: relative(cwd, plan.file) };
  throw new UsageError(
    `The workflow ${plan.file} would stay behind. Put it in the project, where git does not ignore it.`,
  );
}

async function sendResume(context: ServiceContext, pool: Pool, temporal: Temporal, resume: Resume, cwd: string) {
  const { database, env } = pool;
  const { run: id, interactive = false, message, fresh, allowMissing, compact, restore } = resume;
  if (compact) throw new UsageError(`Run ${id} is a pool's, and can be compacted only while it is live.`);
  if (restore) throw new UsageError(`Run ${id} is a pool's, which never works in your files. Leave out --restore.`);
  await outwaitDeadCommand(database, id);
  const row = await readRow(database, id);
  if (row.isHeld) throw stillLive(id);
  const earlier = await readSent(database, id);
  const { config, settings, ...given } = resume.flags;
  if (row.hasRequest) {
    const { hasConfig, hasSettings } = settingsGivenIn({ cwd, flags: resume.flags });
    const hasOthers = hasSettings || (hasConfig && config !== earlier.settings.given.config);
    const howToChange = `To change it, first: brood suspend ${id}`;
    // A new workflow is all that such a resume can add, should Temporal have lost the first.
    if (message !== undefined || fresh || hasOthers || Object.values(given).some((value) => value !== undefined))
      throw new UsageError(`Run ${id} is queued already. ${describeWait(row) ?? ""}\n${howToChange}`);
    if (!(await enqueueResume(pool, temporal, row, { sent: earlier }))) throw stillLive(id);
    return {
      run: id,
      after: row.seq,
      warnings: [`Run ${id} is queued already, and stays as it was sent. ${howToChange}`],
    };
  }

  const { run: state } = await readRun(context, id);
  checkResumable(state, resume);
  checkRequest(state.plan, given);
  // As in a local resume, the settings are read afresh. Another folder's are not the run's.
  const isHome = earlier.sender.host === hostname() && earlier.sender.project === projectFolder(cwd);
  const invocation = { cwd: earlier.sender.cwd, flags: { ...earlier.flags, ...resume.flags }, env };
  const afresh = isHome ? await repackSettings(earlier.settings, invocation) : undefined;
  if (!isHome && Object.values(settingsGivenIn({ cwd, flags: resume.flags })).includes(true))
    throw new UsageError(
      `Run ${id} can be given other settings only where it was sent from: ${earlier.sender.project} on ${earlier.sender.host}.`,
    );
  const { workflowCode, warnings: ofWorkflow } = await resendWorkflow(earlier, isHome, env);
  const warnings = [...(resume.warnings ?? []), ...(afresh?.warnings ?? []), ...ofWorkflow];
  const sent = { ...earlier, workflowCode, settings: afresh?.sent ?? earlier.settings };
  // No machine knows this person's secrets.
  const secrets = afresh?.secrets ?? (await secretsFor(context, state));
  const request = { interactive, fresh, allowMissing, warnings, ...redactFields({ message, flags: given }, secrets) };
  if (!(await enqueueResume(pool, temporal, row, { sent, request }))) throw stillLive(id);
  return { run: id, after: row.seq, warnings };
}
