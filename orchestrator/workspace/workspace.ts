import type { Applied, Diff, DiffRequest } from "../../protocol/changes.ts";
import type { EventOf } from "../../protocol/events.ts";
import { mergesInEffect } from "../../state/changes.ts";
import type { WorktreeState } from "../../state/state.ts";
import { messageOf } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { namesOf } from "../../system/text/names.ts";
import { runEnvironment } from "../settings/models/provider-keys.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { Workplace } from "./checkout.ts";
import type { ChangeRecorder } from "./checkpoints/recorder.ts";
import type { CheckpointStore } from "./checkpoints/store.ts";
import type { UndoOrder } from "./checkpoints/undo.ts";
import { closingOf, foldersOf } from "./closing.ts";
import type { Git } from "./git.ts";
import type { Merged, MergeOrder } from "./merge.ts";
import type { Snapshot } from "./snapshot.ts";
import type { SyncRequest } from "./sync.ts";

/**
 * All that a run does with git and to a person's files, for whoever holds its writer. The steps on one folder are taken
 * one at a time. Each can be stopped, or cut short by a crash, and taken again. Their code is loaded on first use.
 */
export class Workspace {
  readonly #writer: RunWriter;
  readonly #env: NodeJS.ProcessEnv;
  readonly #folders = new KeyedMutex();
  readonly #stop = new AbortController();
  #recorder?: Promise<ChangeRecorder>;
  #start?: Snapshot;

  constructor(writer: RunWriter, env: NodeJS.ProcessEnv) {
    this.#writer = writer;
    this.#env = env;
  }

  get isStopped(): boolean {
    return this.#stop.signal.aborted;
  }

  /** Resolves when no git is left, and no change to files is half made. */
  stop(): Promise<void> {
    this.#stop.abort(new Error("The run was stopped"));
    return this.#folders.idle();
  }

  snapshot(workplace: Workplace, signal?: AbortSignal): Promise<Snapshot> {
    const { pool } = this.#writer.state;
    return this.#step(workplace.worktree, signal, async (git) => {
      if (pool && !workplace.worktree) {
        this.#start ??= await (await import("./snapshot.ts")).snapshotOfStart(git, this.#writer.state, pool);
        return this.#start;
      }
      const snapshot = await (await import("./snapshot.ts")).takeSnapshot(git, workplace);
      const message = `Worktrees start without what cannot be read in ${workplace.cwd}: ${namesOf(snapshot.unreadable)}`;
      if (snapshot.unreadable.length > 0) this.#writer.warnOnce({ message });
      return snapshot;
    });
  }

  open(worktree: WorktreeState, signal?: AbortSignal): Promise<void> {
    return this.#step(worktree, signal, async (git, stop) =>
      (await import("./open.ts")).openWorktree(git, foldersOf(this.#writer, worktree), stop),
    );
  }

  /** Marks where `worktreeSetup` begins or ends, so that what it makes is not taken for work. */
  noteSetUp(worktree: WorktreeState, edge: "beginSetUp" | "endSetUp", signal: AbortSignal): Promise<void> {
    return this.#step(worktree, signal, async (git) => {
      const [setUp, { checkoutOf }] = await Promise.all([import("./set-up.ts"), import("./checkout.ts")]);
      const trees = await setUp[edge](
        git,
        await checkoutOf(git, { cwd: worktree.cwd, worktree }),
        foldersOf(this.#writer, worktree).kept,
      );
      if (trees && worktree.isPooled)
        this.#writer.record({ type: "worktree.prepared", agent: worktree.agent, ...trees });
    });
  }

  /** Commits a worktree's work, records that, and removes its folder. Throws when the work could not be committed. */
  close(worktree: WorktreeState): Promise<void> {
    const writer = this.#writer;
    const { agent } = worktree;
    const folders = foldersOf(this.#writer, worktree);
    return this.#step(worktree, undefined, async (git, stop) => {
      if (!worktree.files) {
        const { commitWorktree } = await import("./close.ts");
        const closed = await commitWorktree(git, closingOf(writer, worktree));
        writer.record({ type: "worktree.closed", agent, ...closed });
      }
      await writer.written();
      await (await this.#recorder)?.forget(agent);
      await (await import("./open.ts")).removeWorktree(git, folders, stop).catch((error) => {
        stop.throwIfAborted();
        const message = `The work of agent ${agent} is committed, but the rest of its worktree stays in ${worktree.path}: ${messageOf(error)}`;
        writer.record({ type: "warning", agent, message });
      });
    });
  }

  merge(order: MergeOrder, signal?: AbortSignal): Promise<Merged[]> {
    return this.#step(order.into.worktree, signal, async (git, stop) =>
      (await import("./merge.ts")).mergeWorktrees(git, this.#writer, await this.recorder(), order, stop),
    );
  }

  sync(request: SyncRequest, signal?: AbortSignal): Promise<EventOf<"worktree.synced">> {
    return this.#step(request.from.worktree, signal, async (git) =>
      (await import("./sync.ts")).syncWorktree(git, this.#writer, request),
    );
  }

  /** For a run in which no agent is at work. */
  undo(order: UndoOrder): Promise<Applied> {
    return this.alone(async (_, store, stop) =>
      (await import("./checkpoints/undo.ts")).undoChanges(store, this.#writer, order, stop),
    );
  }

  async diff(request: DiffRequest, signal?: AbortSignal): Promise<Diff> {
    const { state: run, paths } = this.#writer;
    return (await import("./checkpoints/diff.ts")).readDiff({ run, paths, env: this.#keyless(), signal }, request);
  }

  /** It outlasts `stop`, since what a command has changed can be recorded only once that command has been ended. */
  recorder(): Promise<ChangeRecorder> {
    this.#recorder ??= Promise.all([import("./checkpoints/recorder.ts"), this.#git()]).then(
      ([{ ChangeRecorder }, git]) => new ChangeRecorder(this.#writer, git, this.#env),
    );
    // Its folder could not be made, which may pass.
    this.#recorder.catch(() => {
      this.#recorder = undefined;
    });
    return this.#recorder;
  }

  async stopRecorder(): Promise<void> {
    if (this.#writer.state.pool)
      await (await import("./travel/recover.ts")).saveOpenWorktrees(this.#writer, () => this.recorder());
    await (await this.#recorder?.catch(() => undefined))?.stop();
  }

  /** Records what the calls of a supervisor that died had changed. Their processes must be gone. */
  async closeRecordings(): Promise<void> {
    const open = [...this.#writer.state.folders.values()].flatMap(({ recordings }) => [...recordings.values()]);
    if (open.length === 0) return;
    const recorder = await this.recorder();
    await Promise.all(open.map((recording) => recorder.close(recording, { hasCrashed: true })));
  }

  /** Deletes the refs that only the run's journal leads to. One stays if it has work that is nowhere else. */
  async forget(worktree: WorktreeState): Promise<void> {
    const { closed } = worktree;
    const merges = mergesInEffect(this.#writer.state, worktree);
    const isOnlyCopy = closed?.hasMore && !merges.some(({ commit }) => commit === closed.commit);
    const { landedRefOf, setOwnRef, workRefOf } = await import("./branch.ts");
    await this.#step(worktree, undefined, async (git) => {
      for (const ref of [landedRefOf(worktree), ...(isOnlyCopy ? [] : [workRefOf(worktree)])])
        await setOwnRef(git.inRepository(worktree.repository), worktree, ref, undefined);
    });
  }

  /** For a step that is taken while no agent works, such as a restoration or an export. */
  alone<Result>(work: (git: Git, store: CheckpointStore, signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return this.#step(undefined, undefined, async (git, stop) => work(git, (await this.recorder()).store, stop));
  }

  #keyless() {
    return runEnvironment(this.#env, this.#writer.state.started);
  }

  /** With no worktree, the step is on the person's own folder. */
  #step<Result>(
    worktree: { path: string } | undefined,
    interrupt: AbortSignal | undefined,
    work: (git: Git, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const signal = AbortSignal.any([this.#stop.signal, ...(interrupt ? [interrupt] : [])]);
    return this.#folders.runExclusive(worktree?.path ?? "", async () => {
      const git = await this.#git();
      signal.throwIfAborted();
      return work(git.until(signal), signal);
    });
  }

  async #git(): Promise<Git> {
    const { state, paths } = this.#writer;
    return new (await import("./git.ts")).Git({
      run: state.mark,
      cwd: paths.run,
      env: this.#keyless(),
      scratch: paths.scratch,
    });
  }
}

/** Throws unless a worktree could start from this folder. There is no run yet, and no filter is started. */
export async function checkRepository(cwd: string, env: NodeJS.ProcessEnv): Promise<void> {
  const [{ Git }, { startingPoint }] = await Promise.all([import("./git.ts"), import("./checkout.ts")]);
  await startingPoint(new Git({ run: "check", cwd, env, scratch: "" }), { cwd });
}

/** Ends the changes to files that a crash left half made, and removes what ended ones have left. */
export async function finishInterruptedChanges(writer: RunWriter): Promise<void> {
  const { applying, spentStaging } = writer.state;
  if (applying.size + spentStaging.length === 0) return;
  const { finishChanges, removeStaging } = await import("./apply.ts");
  for (const intent of [...applying.values()]) await finishChanges(writer, intent);
  for (const folder of spentStaging) removeStaging(folder);
}
