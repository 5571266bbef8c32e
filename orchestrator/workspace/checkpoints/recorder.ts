import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { draftOf } from "../../../protocol/draft.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Author } from "../../../protocol/file-events.ts";
import type { RecordingScope } from "../../../protocol/supervision.ts";
import { PERSONS_FOLDER } from "../../../state/changes.ts";
import { messageOf } from "../../../system/errors.ts";
import { KeyedMutex } from "../../../system/keyed-mutex.ts";
import { realPath } from "../../../system/real-path.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Git } from "../git.ts";
import { noteUnrecorded } from "../unrecorded.ts";
import { attribute } from "./attribution.ts";
import { folderNamed, fromRoot } from "./folder.ts";
import { catchUps } from "./persons-commands.ts";
import { type Crash, Pulse } from "./pulse.ts";
import { Scanner } from "./scanner.ts";
import { CheckpointStore } from "./store.ts";
import { readVersion } from "./versions.ts";

type Recording = EventOf<"recording.opened">;

/** Each is for one more write by a command to the very file that a call is about to change. */
const MAX_RESCANS = 5;

interface Turn {
  agent: string;
  needsScan(): boolean;
  crash?: Crash;
  /** Gets the reason, if the scan failed. */
  finish(failure?: string): Promise<void> | void;
}

/**
 * Records what calls change. A folder is scanned whenever a command in it starts or ends, so the changes between two
 * scans are by those whose recordings were open, or else by the person. A call that names its file needs no scan.
 */
export class ChangeRecorder {
  readonly store: CheckpointStore;
  readonly #writer: RunWriter;
  readonly #env: NodeJS.ProcessEnv;
  readonly #pulse: Pulse;
  readonly #stop = new AbortController();
  readonly #scanners = new Map<string, Scanner>();
  readonly #folders = new KeyedMutex();
  /** By folder: those that wait for the next scan, which serves them all. */
  readonly #waiting = new Map<string, { turns: Turn[]; done: Promise<void> }>();
  readonly #catchUp = () => this.betweenScans(PERSONS_FOLDER, async () => {});

  constructor(writer: RunWriter, git: Git, env: NodeJS.ProcessEnv) {
    this.#writer = writer;
    this.#env = env;
    this.store = new CheckpointStore(git.until(this.#stop.signal), writer.paths.checkpoints);
    this.#pulse = new Pulse(this.store.folder);
  }

  /** Resolves when the call may begin. Once `signal` has aborted, no recording is opened. */
  async open(id: string, author: Author, scope: RecordingScope, signal: AbortSignal): Promise<void> {
    const { path, since, isLate } = scope;
    const folder = folderNamed(this.#writer.state, id);
    const where = { agent: author.agent, worktree: folder.worktree && id };
    if (!folder.worktree && !this.#stop.signal.aborted) catchUps.add(this.#catchUp);
    const begin = (wholeFolder: boolean, file?: Recording["file"]) => {
      if (signal.aborted || !(wholeFolder || file)) return;
      this.#writer.record({ type: "recording.opened", ...author, ...where, wholeFolder, file, since, isLate });
      this.#pulse.keepUpWhile(() => this.#writer.state.folders.values().some(({ recordings }) => recordings.size > 0));
    };
    // It is under way already, so a scan now would take its first changes for the person's.
    if (since !== undefined && this.#writer.state.folders.get(id)?.latest?.checkpoint) return begin(true);
    const read = async () => (path === undefined ? undefined : this.#read(where, realPath(path)));
    const hasCommands = () => this.#scanner(id).recordings.length > 0;
    let earlier = hasCommands() ? await read() : undefined;
    await this.#take(id, {
      agent: author.agent,
      needsScan: () => !signal.aborted && (scope.wholeFolder || hasCommands()),
      finish: async (failure) => {
        if (signal.aborted) return;
        const reason = failure ?? (since === undefined ? undefined : "its call began before a checkpoint was taken");
        if (reason && scope.wholeFolder) noteUnrecorded(this.#writer, { ...where, reason });
        let file = await read();
        // What a command has done to the file since the scan would be in no record.
        for (let scans = 0; scans < MAX_RESCANS && hasCommands() && file?.version !== earlier?.version; scans++) {
          await this.#scanner(id).scan(author.agent);
          [earlier, file] = [file, await read()];
        }
        // Another runtime's calls take no lock. This recording would start from their change, and so hide it.
        if (file && !signal.aborted) this.#recordHeld(id, file);
        begin(scope.wholeFolder === true && !failure, file);
      },
    });
  }

  /** Resolves once its changes are recorded. With `background`, it goes on for what the call has left running. */
  close(recording: Recording, { background = false, hasCrashed = false } = {}): Promise<void> {
    const { agent, toolCallId, worktree, wholeFolder, file } = recording;
    const id = worktree ?? PERSONS_FOLDER;
    const crash = hasCrashed ? this.#pulse.lastCrash : undefined;
    const isOpen = () => this.#writer.state.folders.get(id)?.recordings.has(toolCallId) === true;
    return this.#take(id, {
      agent,
      crash,
      needsScan: () => wholeFolder && isOpen(),
      finish: async () => {
        if (!isOpen()) return;
        const folder = folderNamed(this.#writer.state, id);
        // A folder that is gone or shut holds no draft, and must not cost the record.
        if (file) await rm(draftOf(join(folder.project, file.path), toolCallId)).catch(() => {});
        const now = file && (await this.#read({ agent, worktree }, join(folder.project, file.path)));
        if (file && now) this.#recordHeld(id, { ...file, version: now.version }, crash);
        this.#writer.record(
          background
            ? { type: "recording.opened", agent, toolCallId, worktree, wholeFolder, background }
            : { type: "recording.closed", agent, toolCallId, worktree },
        );
      },
    });
  }

  /** For an agent whose calls will not wait for one. */
  takeCheckpoint(id: string, agent: string): Promise<void> {
    return this.#take(id, { agent, needsScan: () => true, finish() {} });
  }

  /** For Brood's own changes to a folder, which no scan may see half made or take for a command's. */
  betweenScans<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    return this.#folders.runExclusive(id, async () => {
      const [recording] = this.#scanner(id).recordings;
      if (recording) await this.#scanner(id).scan(recording.agent);
      return work();
    });
  }

  /** For a worktree that has been removed. */
  forget(id: string): Promise<void> {
    return this.#folders.runExclusive(id, async () => {
      await this.#scanners.get(id)?.index.remove();
      this.#scanners.delete(id);
    });
  }

  /** For when every recording is closed. It ends a scan that an agent has asked for and no longer waits for. */
  stop(): Promise<void> {
    this.#stop.abort(new Error("The run was stopped"));
    this.#pulse.stop();
    catchUps.delete(this.#catchUp);
    return this.#folders.idle();
  }

  /** Records how a file has come to this version, as the work of the open calls that name it. */
  #recordHeld(id: string, { path, version: after }: NonNullable<Recording["file"]>, crash?: Crash): void {
    const record = this.#writer.state.folders.get(id);
    const recordings = [...(record?.recordings.values() ?? [])].filter(({ file }) => file?.path === path);
    const before = record?.known.get(path);
    if (recordings.length === 0 || before === undefined || before === after) return;
    const circumstances = { folder: folderNamed(this.#writer.state, id), recordings, lastCheckpointAt: 0, crash };
    for (const event of attribute([{ path, before, after }], circumstances)) this.#writer.record(event);
  }

  #take(id: string, turn: Turn): Promise<void> {
    const batch = this.#waiting.get(id) ?? { turns: [], done: this.#folders.runExclusive(id, () => this.#serve(id)) };
    this.#waiting.set(id, batch);
    batch.turns.push(turn);
    return batch.done;
  }

  async #serve(id: string): Promise<void> {
    const turns = this.#waiting.get(id)?.turns ?? [];
    this.#waiting.delete(id);
    const first = turns.find((turn) => turn.needsScan());
    const failure = first && (await this.#scanner(id).scan(first.agent, first.crash));
    for (const turn of turns) await turn.finish(failure);
  }

  #scanner(id: string): Scanner {
    const folder = () => folderNamed(this.#writer.state, id);
    const scanner = this.#scanners.get(id) ?? new Scanner(this.#writer, this.store, folder(), this.#env);
    this.#scanners.set(id, scanner);
    return scanner;
  }

  /** Undefined if that failed, which does not stop the call. */
  async #read(where: Pick<Recording, "agent" | "worktree">, absolute: string): Promise<Recording["file"]> {
    const folder = folderNamed(this.#writer.state, where.worktree ?? PERSONS_FOLDER);
    try {
      const path = relative(folder.project, absolute);
      return { path, version: await readVersion(folder.root, fromRoot(folder, path), this.store) };
    } catch (error) {
      noteUnrecorded(this.#writer, { ...where, reason: `a checkpoint failed (${messageOf(error)})` });
      return undefined;
    }
  }
}
