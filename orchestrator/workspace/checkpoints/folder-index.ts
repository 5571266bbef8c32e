import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { Checkpoint } from "../../../protocol/file-events.ts";
import { type Git, GitError } from "../git.ts";
import { Extras } from "./extras.ts";
import { FileStats } from "./file-stats.ts";
import type { Folder } from "./folder.ts";
import { countEntries, readInodes } from "./index-file.ts";
import { listChanged, OverLimit } from "./list-files.ts";
import type { CheckpointStore } from "./store.ts";
import { TrackedFiles } from "./tracked-files.ts";
import { canKeep, isFileOrLink, isInReach } from "./versions.ts";

const MAX_FILES = 200_000;
/** Of all the versions that one start of a run takes from a folder. */
const MAX_BYTES = 4_000_000_000;
/** A build may remove a file just as git reads it. */
const MAX_TRIES = 6;
/** From this many files on, they go into one pack and not into a file each. */
const PACK_FROM = 100;
const INTO_PACK = {
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "core.bigFileThreshold",
  GIT_CONFIG_VALUE_0: "1",
  // Git makes a new compressor for each file. Without this, glibc gives its memory back each time, which doubles the work.
  MALLOC_TOP_PAD_: "4000000",
};
/** Git compares times in whole seconds, so it overlooks a `chmod` in the second in which it last saw the file. */
const RECENT_MS = 2000;
const FILES_PER_TURN = 2000;

/** A checkpoint with its extras at hand. */
export interface OpenCheckpoint {
  checkpoint: Checkpoint;
  extras: Extras;
}

export interface Scan {
  before?: OpenCheckpoint;
  after: OpenCheckpoint;
  /** Files that `before` would have had if they had been there, whatever its rules ignore. */
  knownAbsent: Set<string>;
  /** Whether files may have come into view for another reason than a change of a `.gitignore`. */
  hasNewRules: boolean;
  /** New paths of files that are older than the run and were in no checkpoint: ignored ones that have been moved, say. */
  strangers: Set<string>;
}

/** The git index through which one folder's checkpoints are taken. It spares reading the files that look unchanged. */
export class FolderIndex {
  readonly #store: CheckpointStore;
  readonly #folder: Folder;
  readonly #file: string;
  readonly #tracked: TrackedFiles;
  readonly #runStartedAt: number;
  /** What the index holds, while that is known. */
  #current?: OpenCheckpoint;
  /** Files that count although they may be ignored, and those of them that are not in the index. */
  readonly #wanted = new Set<string>();
  readonly #missing = new Set<string>();
  /** By path, the time of the last change. */
  readonly #recent = new Map<string, number>();
  #bytes = 0;

  constructor(store: CheckpointStore, folder: Folder, runStartedAt: number) {
    this.#tracked = new TrackedFiles(store, folder);
    this.#runStartedAt = runStartedAt;
    this.#store = store;
    this.#folder = folder;
    this.#file = join(store.folder, `index-${folder.id}`);
  }

  /** Takes the checkpoint that follows `previous`. `also` are files that count even if they are ignored. */
  async scan(previous: Checkpoint | undefined, also: string[]): Promise<Scan> {
    const { root } = this.#folder;
    const git = this.#store.git.with({ GIT_WORK_TREE: root, GIT_INDEX_FILE: this.#file }, root);
    const knownAbsent = new Set(this.#missing);
    const [current, wantedSoFar] = [this.#current, this.#wanted.size];
    this.#current = undefined;
    const [before, tracked] = await Promise.all([current ?? this.#load(git, previous), this.#tracked.listIgnored()]);
    this.#want(tracked.filter((path) => !this.#wanted.has(path)));
    const hasNewRules = !current || this.#wanted.size > wantedSoFar;
    const strangers = new Set<string>();
    this.#want(also.filter(isInReach));
    const extras = before?.extras.copy() ?? new Extras();
    for (let tries = 1; ; tries++) {
      try {
        const isChanged = (await this.#update(git, extras, before && strangers)) || tries > 1;
        const tree = before && !isChanged ? before.checkpoint.tree : await git.run("write-tree");
        this.#current = { checkpoint: { tree, extras: await this.#store.add(extras.toBlob()) }, extras };
        return { before, after: this.#current, knownAbsent, hasNewRules, strangers };
      } catch (error) {
        if (!(error instanceof GitError) || error.wasNotStarted || tries === MAX_TRIES) throw error;
        await rm(`${this.#file}.lock`, { force: true });
      }
    }
  }

  /** The next scan then starts from the checkpoint that it is given. */
  forget(): void {
    this.#current = undefined;
  }

  remove(): Promise<void> {
    return rm(this.#file, { force: true });
  }

  /** After a crash the index may be ahead of the journal, locked or damaged. */
  async #load(git: Git, checkpoint: Checkpoint | undefined): Promise<OpenCheckpoint | undefined> {
    await rm(`${this.#file}.lock`, { force: true });
    if (!checkpoint) return this.remove().then(() => undefined);
    const reset = () => git.run("read-tree", "--reset", checkpoint.tree);
    await reset().catch(() => this.remove().then(reset));
    return { checkpoint, extras: Extras.parse(await this.#store.read(checkpoint.extras)) };
  }

  #want(paths: string[]): void {
    for (const path of paths) for (const set of [this.#wanted, this.#missing]) set.add(path);
  }

  async #findStrangers(git: Git, fresh: string[], files: FileStats): Promise<string[]> {
    const old = fresh.flatMap((path) => {
      const { birthtimeMs = 0, ino = 0 } = files.at(path) ?? {};
      return birthtimeMs > 0 && birthtimeMs < this.#runStartedAt ? { path, ino } : [];
    });
    if (old.length === 0) return [];
    const wasIndexed = await readInodes(git);
    return old.flatMap(({ path, ino }) => (wasIndexed(ino) ? [] : path));
  }

  /** Resolves to whether it changed the index. */
  async #update(git: Git, extras: Extras, strangers?: Set<string>): Promise<boolean> {
    const { root } = this.#folder;
    const startedAt = Date.now();
    const { stale, fresh, repositories } = await listChanged(git);
    for (const path of repositories) this.#want(await this.#tracked.listInner(path));
    if (fresh.length > 0 && fresh.length + (await countEntries(this.#file)) > MAX_FILES)
      throw new OverLimit(`its folder has over ${MAX_FILES.toLocaleString("en")} files that are not ignored`);
    const files = new FileStats(root);
    if (strangers) for (const path of await this.#findStrangers(git, fresh, files)) strangers.add(path);
    const indexed = new Set(stale);
    const listed = new Set([...stale, ...fresh, ...this.#missing, ...extras.unkeptPaths]);
    const [added, removed]: [string[], string[]] = [[], []];
    let [bytes, count] = [0, 0];
    for (const path of new Set([...listed, ...this.#recent.keys()])) {
      if (++count % FILES_PER_TURN === 0) await letOthersRun();
      const stats = files.at(path);
      if (!listed.has(path) && stats?.ctimeMs === this.#recent.get(path)) continue;
      if (isFileOrLink(stats) && canKeep(root, path, stats)) {
        extras.noteKept(path, stats);
        added.push(path);
        bytes += stats.size;
        this.#recent.set(path, stats.ctimeMs);
        continue;
      }
      if (isFileOrLink(stats)) extras.noteUnkept(path, stats);
      else extras.noteGone(path);
      if (indexed.has(path) || this.#recent.has(path)) removed.push(path);
    }
    for (const [path, stats] of files.folders) if (stats?.isDirectory()) extras.noteFolder(path, stats);
    if (this.#bytes + bytes > MAX_BYTES) throw new OverLimit("its folder's checkpoints would take in over 4 GB");

    await git.feedRecords(removed, "update-index", "-z", "--force-remove", "--stdin");
    const adding = added.length >= PACK_FROM ? git.with(INTO_PACK) : git;
    await adding.feedRecords(added, "update-index", "-z", "--add", "--remove", "--replace", "--stdin");
    this.#bytes += bytes;
    for (const path of added) this.#missing.delete(path);
    for (const path of removed) if (this.#wanted.has(path)) this.#missing.add(path);
    for (const path of removed) this.#recent.delete(path);
    for (const [path, time] of this.#recent) if (time < startedAt - RECENT_MS) this.#recent.delete(path);
    return added.length + removed.length > 0;
  }
}
