import { hostname } from "node:os";
import { redact } from "../../../protocol/secrets.ts";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import type { Pool } from "../../pool/pool.ts";
import { insertSchedule } from "../../pool/schedules/change.ts";
import { expressionsOf, zoneOf } from "../../pool/schedules/cron.ts";
import { NEXT_TIMES } from "../../pool/schedules/list.ts";
import { projectFolder } from "../../settings/project.ts";
import { packForClone } from "../../settings/sent/pack-for-clone.ts";
import { checkName } from "../name.ts";
import { checkRequest } from "../preflight.ts";
import type { NewRun } from "../start-request.ts";
import { findSource } from "./schedule-source.ts";
import { portable } from "./send.ts";

export interface NewSchedule extends Pick<NewRun, "plan" | "flags" | "cwd" | "warnings"> {
  name: string;
  cron: string;
  tz?: string;
  repo?: string;
  ref?: string;
}

/** What is wrong with it is a `UsageError`, and then nothing is stored. */
export async function addSchedule(pool: Pool, request: NewSchedule) {
  const { name, cron, plan, cwd } = request;
  const { env } = pool;
  checkName(name, "A schedule's name");
  checkRequest(plan, request.flags);
  expressionsOf(cron);
  const zone = zoneOf(request.tz);
  const { commit, files, warnings: ofSource, ...source } = await findSource(cwd, request, env);
  const packed = await packForClone({ cwd, flags: { ...request.flags, name }, env }, commit);
  if (plan.kind === "workflow" && !files.has(realPath(plan.file)))
    throw new UsageError(
      `The workflow ${plan.file} would not be in the clone. Commit and push it, and fetch that here.`,
    );
  const sender = { host: hostname(), project: projectFolder(cwd), cwd };
  const sent = {
    plan: portable(redact(plan, packed.secrets), cwd, () => true),
    flags: packed.flags,
    sender,
    settings: packed.sent,
  };
  const warnings = [...(request.warnings ?? []), ...packed.warnings];
  const next = await insertSchedule(pool, name, { cron, zone, ...source, sent, warnings });
  return { ...source, zone, next: next.slice(0, NEXT_TIMES), warnings: [...ofSource, ...warnings] };
}
