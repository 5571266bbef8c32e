import { constants, existsSync, lstatSync, readdirSync } from "node:fs";
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { type Secrets, secretsIn } from "../../../protocol/secrets.ts";
import { PERSONS_FOLDER } from "../../../state/changes.ts";
import type { RunState } from "../../../state/state.ts";
import { UsageError } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { namesOf } from "../../../system/text/names.ts";
import { takeOver } from "../../engine/take-over.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { folderNamed } from "../../workspace/checkpoints/folder.ts";
import { CheckpointStore } from "../../workspace/checkpoints/store.ts";
import { RunObjects } from "../../workspace/travel/pack.ts";
import { saveAllWork } from "../../workspace/travel/save.ts";
import { Workspace } from "../../workspace/workspace.ts";
import type { ServiceContext } from "../context.ts";
import { fetchOwnFiles, withWriter } from "../offline.ts";
import { restoreWork } from "../restore.ts";
import { secretsFor } from "../secrets.ts";
import { FORMAT, JOURNAL, MANIFEST, type Manifest, OUTPUT, PACK, TooLarge, writeArchive } from "./archive.ts";

export interface ExportRequest {
  file: string;
  withSecrets?: boolean;
}

/** Writes a stopped run as one file. Resolves to sentences on what that does not hold. */
export async function exportRun(context: ServiceContext, id: string, request: ExportRequest): Promise<string[]> {
  const notes = await withWriter(context, id, async (writer) => {
    const { env } = context;
    await fetchOwnFiles(context, writer);
    await takeOver(writer, env);
    writer.secrets = await secretsFor(context, writer.state);
    const workspace = new Workspace(writer, env);
    for (const note of await restoreWork(writer, workspace, {})) context.warn(note);
    await writer.written();
    const folder = join(writer.paths.scratch, "export");
    try {
      await mkdir(folder, { recursive: true });
      return await workspace.alone(async (git) => {
        // What is put together for the file is no part of the run.
        const store = new CheckpointStore(git, join(folder, "store"));
        const { worktrees, notes } = await saveAllWork(git, store, writer, env);
        await pack(writer, new RunObjects(store), folder, manifestOf(writer.state, worktrees), request);
        return notes;
      });
    } catch (error) {
      const { code, path } = error as NodeJS.ErrnoException;
      if (path?.startsWith(request.file))
        throw new UsageError(
          `Cannot write ${request.file} (${code}). Give -o a file in a folder that you can write to.`,
        );
      throw error instanceof TooLarge ? new UsageError(`Run ${id} is too large to export: ${error.message}.`) : error;
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  });
  if (!notes)
    throw new UsageError(`Run ${id} is live, and only a stopped run can be exported. First: brood suspend ${id}`);
  return notes;
}

function manifestOf(run: RunState, worktrees: Manifest["worktrees"]): Manifest {
  const { root } = folderNamed(run, PERSONS_FOLDER);
  const { project, cwd, flags } = run.started;
  const portable = (path?: string) => (path && isWithin(root, path) ? relative(root, path) : path);
  return {
    format: FORMAT,
    run: run.id,
    events: run.seq,
    project: relative(root, project),
    cwd: relative(root, cwd),
    config: portable(flags.config ?? run.untrusted?.config),
    workflow: portable(run.plan.kind === "workflow" ? run.plan.file : undefined),
    worktrees,
  };
}

async function pack(
  writer: RunWriter,
  objects: RunObjects,
  folder: string,
  manifest: Manifest,
  request: ExportRequest,
) {
  const secrets = request.withSecrets ? {} : writer.secrets;
  const leaks: string[] = [];
  function* lines() {
    for (const event of writer.events()) {
      const line = JSON.stringify(event);
      objects.note(event);
      if (secretsIn(line, secrets).length > 0) leaks.push(`event ${event.seq} of its journal`);
      yield `${line}\n`;
    }
  }
  await writeFile(join(folder, MANIFEST), JSON.stringify(manifest));
  await writeFile(join(folder, JOURNAL), lines());
  for (const work of manifest.worktrees) objects.noteWork(work);
  const outputs = await copyOutputs(writer.paths.output, folder, secrets, leaks);
  const files = await objects.findSecrets(secrets);
  if (files.length + leaks.length > 0) {
    const where = [files.length > 0 && namesOf(files), leaks.slice(0, 5).join(", "), leaks.length > 5 && "and more"];
    throw new UsageError(
      `Run ${writer.id} was not exported, since there is a secret in: ${where.filter(Boolean).join(", ")}. ` +
        "An export holds the project's files as the run saw them, earlier versions too. To write it all the same, add --with-secrets.",
    );
  }
  const hasPack = await objects.packInto(join(folder, PACK));
  await writeArchive(request.file, folder, [MANIFEST, JOURNAL, ...(hasPack ? [PACK] : []), ...outputs]);
}

/** Returns their names in the archive, and adds those that hold a secret to `leaks`. */
async function copyOutputs(from: string, to: string, secrets: Secrets, leaks: string[]): Promise<string[]> {
  const names = (existsSync(from) ? readdirSync(from) : [])
    .filter((name) => OUTPUT.test(`output/${name}`) && lstatSync(join(from, name)).isFile())
    .map((name) => ({ source: join(from, name), name: `output/${name}` }));
  for (const { source, name } of names) {
    await mkdir(dirname(join(to, name)), { recursive: true });
    await copyFile(source, join(to, name), constants.COPYFILE_FICLONE);
    if (secretsIn(await readFile(source, "utf8"), secrets).length > 0) leaks.push(`the long output ${source}`);
  }
  return names.map(({ name }) => name);
}
