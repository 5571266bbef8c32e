import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../system/errors.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { GitError } from "../git.ts";
import { noteUnrecorded } from "../unrecorded.ts";
import { attribute } from "./attribution.ts";
import { changesIn } from "./compare.ts";
import { type Folder, fromProject, fromRoot, holdsHome } from "./folder.ts";
import { FolderIndex } from "./folder-index.ts";
import { OverLimit } from "./list-files.ts";
import { isPersonAtWork } from "./persons-commands.ts";
import type { Crash } from "./pulse.ts";
import type { CheckpointStore } from "./store.ts";

/** Takes one folder's checkpoints, one at a time, and records what has changed between them. */
export class Scanner {
  readonly #writer: RunWriter;
  readonly #store: CheckpointStore;
  readonly #folder: Folder;
  readonly index: FolderIndex;
  /** Why it can take none, once that is known. */
  #obstacle?: string;

  constructor(writer: RunWriter, store: CheckpointStore, folder: Folder, env: NodeJS.ProcessEnv) {
    this.#writer = writer;
    this.#store = store;
    this.#folder = folder;
    this.index = new FolderIndex(store, folder, writer.state.startedAt);
    if (holdsHome(folder.root, env)) this.#obstacle = "it works in a home folder, of which no checkpoint is taken";
  }

  /** The recordings that take in the whole folder. */
  get recordings() {
    return [...(this.#record?.recordings.values() ?? [])].filter(({ wholeFolder }) => wholeFolder);
  }

  /** Resolves to the reason if it could not. `agent` is the one that asks. */
  async scan(agent: string, crash?: Crash): Promise<string | undefined> {
    const worktree = this.#folder.worktree && this.#folder.id;
    const reason = this.#obstacle ?? (await this.#scan(agent, crash).catch((error) => this.#explain(error)));
    if (!reason) return undefined;
    // The next scan would take all that this one has missed for the work of whoever is running then.
    if (this.#record?.latest?.checkpoint) this.#writer.record({ type: "checkpoint.taken", agent, worktree });
    this.index.forget();
    for (const recording of this.recordings) noteUnrecorded(this.#writer, { agent: recording.agent, worktree, reason });
    return reason;
  }

  get #record() {
    return this.#writer.state.folders.get(this.#folder.id);
  }

  async #scan(agent: string, crash?: Crash): Promise<undefined> {
    const [writer, folder] = [this.#writer, this.#folder];
    const latest = this.#record?.latest;
    const known = new Map(
      Array.from(this.#record?.known ?? [], ([path, version]) => [fromRoot(folder, path), version]),
    );
    const scan = await this.index.scan(latest?.checkpoint, [...known.keys()]);
    const { before, after } = scan;
    if (latest && before && this.recordings.length > 0) {
      const changes = await changesIn(this.#store.git, { ...scan, before }, known);
      // A file that a call holds is recorded when that call ends.
      const held = new Set(this.#record?.recordings.values().map(({ file }) => file?.path));
      const free = changes
        .map((change) => ({ ...change, path: fromProject(folder, change.path) }))
        .filter(({ path }) => !held.has(path));
      const { recordings } = this;
      const lastCheckpointAt = Date.parse(latest.time);
      const circumstances = { folder, recordings, lastCheckpointAt, crash, isPersonAtWork: isPersonAtWork() };
      for (const event of attribute(free, circumstances)) writer.record(event);
    }
    const { checkpoint } = after;
    if (known.size > 0 || !isDeepStrictEqual(checkpoint, latest?.checkpoint))
      writer.record({ type: "checkpoint.taken", agent, worktree: folder.worktree && folder.id, checkpoint });
  }

  #explain(error: unknown): string {
    if (error instanceof OverLimit) this.#obstacle = error.message;
    if (error instanceof GitError && error.wasNotStarted) return `git could not be started in ${this.#folder.root}`;
    return this.#obstacle ?? `a checkpoint failed (${this.#writer.redact(messageOf(error))})`;
  }
}
