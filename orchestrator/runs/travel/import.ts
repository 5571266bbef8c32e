import { randomBytes } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import type { ReadEntry } from "tar";
import { Value } from "typebox/value";
import type { Draft, EventOf } from "../../../protocol/events.ts";
import { batchTaskOf } from "../../../state/batch.ts";
import type { AgentState } from "../../../state/state.ts";
import { agentsOf, SHARED_WORKTREE, worktreesOf } from "../../../state/tree.ts";
import { messageOf, StoreError, UsageError } from "../../../system/errors.ts";
import { isCheckout, isWithin } from "../../../system/paths.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { projectFolder } from "../../settings/project.ts";
import { NewerFormat } from "../../store/journal.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { RunStore } from "../../store/store.ts";
import { CheckpointStore } from "../../workspace/checkpoints/store.ts";
import { Git, GitError } from "../../workspace/git.ts";
import { findRoot } from "../../workspace/root.ts";
import { placeWorktrees } from "../../workspace/snapshot.ts";
import { checkObjectFormat } from "../../workspace/travel/objects.ts";
import { RunObjects } from "../../workspace/travel/pack.ts";
import { filesBetween } from "../../workspace/travel/saved-work.ts";
import type { ServiceContext } from "../context.ts";
import { listRun } from "../list.ts";
import { FORMAT, JOURNAL, MANIFEST, Manifest, PACK, readArchive, TooLarge } from "./archive.ts";
import { checkEvent, isSoundWork } from "./check-journal.ts";

/** A folder that a run has only while it is being imported. */
const UNFINISHED = "importing";

/** Makes an exported run one of the project around `cwd`. It gets another `run` id if the store has its `original`. */
export async function importRun(
  { store: all, stores, env: given }: ServiceContext,
  file: string,
  cwd: string,
): Promise<{ run: string; original: string; wasKeptAlive?: boolean }> {
  const env = runEnvironment(given, {});
  const store = stores?.local ?? all;
  const project = projectFolder(cwd);
  const archive = readArchive(file);
  let writer: RunWriter | undefined;
  try {
    const manifest = await readManifest((await archive.next()).value);
    const folders = foldersFor(manifest, project, await findRoot({ cwd: project, project }, env));
    await removeUnfinished(store, manifest.run);
    // With the same id, the copy would hide the pool's run. A pool that is away stops no import.
    const pooled = await stores?.listPool().catch(() => []);
    writer = await store.create(project, pooled?.some(({ id }) => id === manifest.run) ? undefined : manifest.run);
    const { paths } = writer;
    await mkdir(join(paths.scratch, UNFINISHED), { recursive: true });
    const mark = randomBytes(5).toString("hex");
    const git = new Git({ run: mark, cwd: paths.run, env, scratch: paths.scratch });
    const checkpoints = new CheckpointStore(git, paths.checkpoints);
    await takeIn(archive, writer, new RunObjects(checkpoints), manifest);
    const home = isCheckout(folders.root) ? git.from(folders.root) : checkpoints.git;
    const worktrees = await placeWork(writer, manifest, { home, checkpoints });
    const wasKeptAlive = writer.state.started.flags.keepAlive;
    // One transaction has the journal and this event, so no command ever sees the one without the other.
    writer.record({ type: "run.imported", ...folders, mark, output: paths.output, worktrees });
    await writer.written();
    await rm(paths.scratch, { recursive: true, force: true });
    await writer.close();
    return { run: writer.id, original: manifest.run, wasKeptAlive };
  } catch (error) {
    await archive.return(undefined);
    if (writer) await store.remove(writer.id).finally(() => writer?.close().catch(() => {}));
    throw refusal(file, error);
  }
}

/** What an import of this run that was killed has left, which would hold on to its id. */
async function removeUnfinished(store: RunStore, id: string): Promise<void> {
  const stored = (await store.list()).find((run) => run.id === id);
  if (!stored || !existsSync(join((await store.pathsOf(id)).scratch, UNFINISHED))) return;
  const release = (await listRun(store, stored)).status === "unreadable" && (await store.lock(id));
  if (release) await store.remove(id).finally(release);
}

/** Gives each worktree its place in the repository `home`. What it changes is read from its trees, not from the file. */
async function placeWork(
  writer: RunWriter,
  manifest: Manifest,
  { home, checkpoints }: { home: Git; checkpoints: CheckpointStore },
) {
  const worktrees: EventOf<"run.imported">["worktrees"] = [];
  if (manifest.worktrees.length === 0) return worktrees;
  await checkObjectFormat(home);
  const place = await placeWorktrees(home, manifest.cwd);
  for (const { agent, head, base, work, untracked, privateFiles } of manifest.worktrees) {
    const files = await filesBetween(checkpoints.git, base, work);
    worktrees.push({
      agent,
      head,
      base,
      work,
      files,
      untracked,
      privateFiles,
      worktree: { ...place(writer, agent), base },
    });
  }
  return worktrees;
}

async function readManifest(entry: ReadEntry | undefined): Promise<Manifest> {
  const manifest = entry && JSON.parse(await entry.text());
  if (manifest?.format > FORMAT) throw new NewerFormat(`its format is ${Number(manifest.format)}, not ${FORMAT}`);
  if (!Value.Check(Manifest, manifest) || !manifest.worktrees.every(isSoundWork))
    throw new Error(`its ${MANIFEST} is not valid`);
  return manifest;
}

type Folders = Pick<Draft<EventOf<"run.imported">>, "root" | "project" | "cwd" | "config" | "workflow">;

/** The run's folders lie in this checkout as they did in the other, since its record names files from them. */
function foldersFor(manifest: Manifest, here: string, root: string): Folders {
  const [project, cwd] = [join(root, manifest.project), join(root, manifest.cwd)];
  if (!isWithin(root, project) || !isWithin(project, cwd)) throw new Error("its folders lead out of the project");
  if (here !== project && here !== root)
    throw new UsageError(`The run belongs in ${project}, and ${here} is another project. Import it there.`);
  const [config, workflow] = [manifest.config, manifest.workflow].map((path) => path && resolve(root, path));
  return { root, project, cwd, config, workflow };
}

async function takeIn(archive: AsyncIterable<ReadEntry>, writer: RunWriter, objects: RunObjects, manifest: Manifest) {
  const { paths } = writer;
  let pack: string | undefined;
  let journal = "";
  for await (const entry of archive) {
    if (entry.path === JOURNAL) {
      journal = await entry.text();
      continue;
    }
    const path = join(entry.path === PACK ? paths.scratch : paths.output, basename(entry.path));
    if (entry.path === PACK) pack = path;
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await pipeline(entry.body, createWriteStream(path, { flags: "wx", mode: 0o600 }));
  }
  const lines = journal.split("\n").slice(0, -1);
  if (lines.length !== manifest.events) throw new Error(`it has ${lines.length} of its ${manifest.events} events`);
  for (const [index, line] of lines.entries()) {
    const event = { ...checkEvent(line, index + 1), run: writer.id };
    objects.note(event);
    writer.adopt(event);
  }
  const { plan, ended, agents, topLevel } = writer.state;
  // An agent that was made twice would keep a worktree which the import does not replace.
  // A pool begins the tasks of a batch out of order.
  const isNumbered = ({ id }: AgentState, index: number) => batchTaskOf(plan, id) ?? id === String(index + 1);
  if (agentsOf(writer.state).length !== agents.size || !topLevel.every(isNumbered))
    throw new Error("its agents form no tree");
  if (!ended || agents.values().some(({ attempt }) => attempt)) throw new Error("its run had not stopped");
  const [saved, known] = [manifest.worktrees, worktreesOf(writer.state)].map((worktrees) =>
    worktrees.map(({ agent }) => agent).join(),
  );
  // The first import is what gives a run its shared worktree.
  if (saved !== known && saved !== [SHARED_WORKTREE, known].filter(Boolean).join())
    throw new Error("its worktrees are not those of its journal");
  for (const work of manifest.worktrees) objects.noteWork(work);
  await objects.unpack(pack);
}

function refusal(file: string, error: unknown): unknown {
  const why = messageOf(error);
  const { syscall, code, path } = error as NodeJS.ErrnoException;
  const isOwn = error instanceof UsageError && !(error instanceof GitError && !error.wasNotStarted);
  if (error instanceof TooLarge) return new UsageError(`${file} is too large to import: ${why}.`);
  if (error instanceof NewerFormat)
    return new UsageError(`${file} was exported by a newer Brood: ${why}. Upgrade Brood.`);
  if (syscall && (path === file || code === "EISDIR")) return new UsageError(`Cannot read ${file} (${code}).`);
  if (isOwn || syscall || error instanceof StoreError) return error;
  return new UsageError(`${file} is damaged, or is no export of a run: ${why}`);
}
