import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { isWholeBatch } from "../../../state/batch.ts";
import { checkOutProject } from "../../pool/files/check-out-project.ts";
import { fetchFiles } from "../../pool/files/fetch-files.ts";
import { writeWorkflowCode } from "../../pool/files/workflow-code.ts";
import { markOf } from "../../pool/life-folder.ts";
import type { Life } from "../../pool/life-process.ts";
import type { Pool } from "../../pool/pool.ts";
import type { Sent } from "../../pool/sent.ts";
import { unpackSettings } from "../../settings/sent/unpack.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { NewRun, Resume } from "../start-request.ts";
import { placeOnMachine } from "./move.ts";

/** Puts the run's project, settings and files on this machine. */
export async function prepare(pool: Pool, life: Life, sent: Sent, writer: RunWriter): Promise<NewRun | Resume> {
  const { database, env } = pool;
  const { key, folder, claim } = life;
  const cache = join(pool.folder, "cache");
  const checkout = await checkOutProject(database, sent.project, { folder, cache, env });
  await writeWorkflowCode(checkout.root, sent.workflowCode);
  const { cwd } = checkout;
  const arrival = { ...checkout, folder: join(folder, "settings"), config: life.config, env };
  mkdirSync(arrival.folder);
  const own = await unpackSettings(sent.settings, { ...arrival, database: life.settings.database });
  const isFirst = writer.isEmpty;
  const interactive = !isFirst && writer.state.started.facts?.hasPerson;
  const { flags, ...request } = claim?.request ?? { flags: {}, interactive };
  const common = { ...request, inPool: { isAutomatic: !claim?.request } };
  // Only the slices of a batch work with its files.
  if (!isFirst && !isWholeBatch(sent.plan)) await fetchFiles(database, key, writer.paths, { cache });
  const plan = sent.plan.kind === "workflow" ? { ...sent.plan, file: resolve(cwd, sent.plan.file) } : sent.plan;
  const started = await placeOnMachine(writer, checkout, {
    mark: markOf(folder),
    flags: { ...(isFirst ? sent.flags : writer.state.started.flags), ...flags },
    isBatch: plan.kind === "batch",
    workflow: plan.kind === "workflow" ? plan.file : undefined,
  });
  if (!isFirst) return { ...common, kind: "resume", run: writer.id, flags: { ...flags, ...own }, without: ["config"] };
  const { source, outer } = sent;
  return { ...common, kind: "new", plan, source, outer, cwd, started, flags: { ...sent.flags, ...flags, ...own } };
}
