import { join } from "node:path";
import type { AgentState, WorktreeState } from "../../state/state.ts";
import { lineageOf, usersOf } from "../../state/tree.ts";
import { messageOf } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { clipLine } from "../../system/text/clip.ts";
import { asShown } from "../../system/text/terminal-text.ts";
import { keyVariablesOf, withoutKeys } from "../settings/models/provider-keys.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { Workplace } from "./checkout.ts";
import type { Git } from "./git.ts";
import type { Merged, MergeRequest } from "./merge.ts";
import type { Snapshot } from "./snapshot.ts";

const SUBJECT_CHARACTERS = 72;

/**
 * All that a run does with git and to a person's files, for whoever holds its writer. The steps on one folder are taken
 * one at a time. Each can be stopped, or cut short by a crash, and taken again. Their code is loaded on first use.
 */
export class Workspace {
  readonly #writer: RunWriter;
  readonly #env: NodeJS.ProcessEnv;
  readonly #folders = new KeyedMutex();
  readonly #stop = new AbortController();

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
    return this.#step(workplace.worktree, signal, async (git) => {
      const snapshot = await (await import("./snapshot.ts")).takeSnapshot(git, workplace);
      const { namesOf } = await import("./names.ts");
      const message = `Worktrees start without what cannot be read in ${workplace.cwd}: ${namesOf(snapshot.unreadable)}`;
      if (snapshot.unreadable.length > 0) this.#writer.warnOnce({ message });
      return snapshot;
    });
  }

  open(worktree: WorktreeState, signal: AbortSignal): Promise<void> {
    return this.#step(worktree, signal, async (git, stop) =>
      (await import("./open.ts")).openWorktree(git, this.#foldersOf(worktree), stop),
    );
  }

  /** Marks where `worktreeSetup` begins or ends, so that what it makes is not taken for work. */
  noteSetUp(worktree: WorktreeState, edge: "beginSetUp" | "endSetUp", signal: AbortSignal): Promise<void> {
    return this.#step(worktree, signal, async (git) => {
      const [setUp, { checkoutOf }] = await Promise.all([import("./set-up.ts"), import("./checkout.ts")]);
      await setUp[edge](git, await checkoutOf(git, { cwd: worktree.cwd, worktree }), this.#foldersOf(worktree).kept);
    });
  }

  /** Commits a worktree's work, records that, and removes its folder. Throws when the work could not be committed. */
  close(worktree: WorktreeState): Promise<void> {
    const writer = this.#writer;
    const { agent } = worktree;
    const folders = this.#foldersOf(worktree);
    return this.#step(worktree, undefined, async (git, stop) => {
      if (!worktree.files) {
        const { commitWorktree } = await import("./close.ts");
        const closed = await commitWorktree(git, {
          ...folders,
          ...this.#factsOf(writer.state.agents.get(agent) as AgentState, worktree),
        });
        writer.record({ type: "worktree.closed", agent, ...closed });
      }
      await writer.written();
      await (await import("./open.ts")).removeWorktree(git, folders, stop).catch((error) => {
        stop.throwIfAborted();
        const message = `The work of agent ${agent} is committed, but the rest of its worktree stays in ${worktree.path}: ${messageOf(error)}`;
        writer.record({ type: "warning", agent, message });
      });
    });
  }

  merge(request: MergeRequest, signal?: AbortSignal): Promise<Merged> {
    return this.#step(request.into.worktree, signal, async (git, stop) =>
      (await import("./merge.ts")).mergeWorktree(git, this.#writer, request, stop),
    );
  }

  /** Deletes the refs that only the run's journal leads to. One stays if it has work that is nowhere else. */
  async forget(worktree: WorktreeState): Promise<void> {
    const { closed, merges } = worktree;
    if (closed?.hasMore && !merges.some(({ commit }) => commit === closed.commit)) return;
    const { setOwnRef, workRefOf } = await import("./branch.ts");
    await this.#step(worktree, undefined, (git) =>
      setOwnRef(git.inRepository(worktree.repository), worktree, workRefOf(worktree), undefined),
    );
  }

  #foldersOf(worktree: WorktreeState) {
    return { worktree, kept: join(this.#writer.paths.kept, worktree.agent) };
  }

  #factsOf(owner: AgentState, worktree: WorktreeState) {
    const events = usersOf(this.#writer.state, worktree).flatMap(({ id }) => this.#writer.eventsOf(id));
    const task = asShown(this.#writer.redact(owner.task).replaceAll("\r", " "));
    return {
      personsBase: lineageOf(owner).find((each) => each.worktree)?.worktree?.base ?? worktree.base,
      message: clipLine(`Agent ${owner.id}: ${task.replace(/\p{Cc}|\p{Bidi_Control}/gu, " ")}`, SUBJECT_CHARACTERS),
      secrets: this.#writer.secrets,
      commands: events.flatMap((event) =>
        event.type === "tool.started" && event.seq > (worktree.closed?.seq ?? 0)
          ? String(event.args.command ?? "")
          : [],
      ),
      written: events.flatMap(
        (event) => (event.type === "tool.ended" && event.tool !== "read" && event.seen?.path) || [],
      ),
    };
  }

  #keyless() {
    return withoutKeys(this.#env, this.#writer.state.started.keyVariables ?? keyVariablesOf([]));
  }

  /** With no worktree, the step is on the person's own folder. */
  #step<Result>(
    worktree: { path: string } | undefined,
    interrupt: AbortSignal | undefined,
    work: (git: Git, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const signal = AbortSignal.any([this.#stop.signal, ...(interrupt ? [interrupt] : [])]);
    const { id: run, paths } = this.#writer;
    return this.#folders.runExclusive(worktree?.path ?? "", async () => {
      const { Git } = await import("./git.ts");
      signal.throwIfAborted();
      return work(new Git({ run, cwd: paths.run, env: this.#keyless(), scratch: paths.scratch, signal }), signal);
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
