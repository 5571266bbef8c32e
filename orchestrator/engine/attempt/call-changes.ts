import { join } from "node:path";
import type { EventOf } from "../../../protocol/events.ts";
import type { RecordingScope } from "../../../protocol/supervision.ts";
import { isInScope, type ToolScope } from "../../../protocol/tool-scope.ts";
import { PERSONS_FOLDER, workFolderOf } from "../../../state/changes.ts";
import { messageOf } from "../../../system/errors.ts";
import { folderNamed, isLarge } from "../../workspace/checkpoints/folder.ts";
import type { ChangeRecorder } from "../../workspace/checkpoints/recorder.ts";
import { noteUnrecorded } from "../../workspace/unrecorded.ts";
import type { Attempt } from "./attempt.ts";
import { BackgroundProcesses, type LeftRunning } from "./background-processes.ts";

/** Opens and closes the recordings of one attempt's calls. When that fails it is recorded, and the call goes on. */
export class CallChanges {
  readonly background = new BackgroundProcesses((toolCallId) => void this.end(toolCallId));
  readonly #attempt: Attempt;
  readonly #folder: string;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
    this.#folder = workFolderOf(attempt.agent);
  }

  get isRecording(): boolean {
    return this.#recordings.length > 0;
  }

  async begin(toolCallId: string, scope: RecordingScope, signal = this.#attempt.signal): Promise<void> {
    const { run, agent } = this.#attempt;
    if (scope.wholeFolder && !run.settings.checkpoints) {
      this.#noteUnrecorded("the setting `checkpoints` is false");
      if (scope.path === undefined) return;
      scope = { path: scope.path };
    }
    await this.#use((recorder) => recorder.open(this.#folder, { agent: agent.id, toolCallId }, scope, signal));
  }

  /** Returns a promise if the call's end should wait for its changes. */
  end(toolCallId: string, left?: LeftRunning): Promise<void> | undefined {
    if (left) this.background.watch(left);
    const recording = this.#find(toolCallId);
    if (!recording) return undefined;
    const closed = this.#use((recorder) => recorder.close(recording, { background: left !== undefined }));
    // A program that did not wait before its call does not wait after it, and its next call must be heard of at once.
    return recording.since === undefined ? closed : undefined;
  }

  /** Another runtime asks for approval within its call. What the person saves meanwhile is not that call's work. */
  async whilePaused<Answer>(toolCallId: string, ask: () => Promise<Answer>): Promise<Answer> {
    const recording = this.#find(toolCallId);
    if (!recording) return ask();
    const [answer] = await Promise.all([ask(), this.#use((recorder) => recorder.close(recording))]);
    const { wholeFolder, file } = recording;
    const path = file && join(folderNamed(this.#attempt.run.writer.state, this.#folder).project, file.path);
    if (this.#attempt.agent.tools.values().some((call) => call.toolCallId === toolCallId))
      await this.begin(toolCallId, { wholeFolder, path });
    return answer;
  }

  async takeCheckpoint(): Promise<void> {
    const { run, agent } = this.#attempt;
    if (run.settings.checkpoints) await this.#use((recorder) => recorder.takeCheckpoint(this.#folder, agent.id));
  }

  /** A large project's first checkpoint takes seconds, which can pass while the model thinks. */
  async prepare(scope: ToolScope): Promise<void> {
    const { run, agent, signal } = this.#attempt;
    const { state } = run.writer;
    const hasShell = isInScope(["bash"], scope);
    if (!hasShell || this.#folder !== PERSONS_FOLDER || state.folders.get(PERSONS_FOLDER)?.latest) return;
    if (!isLarge(folderNamed(state, PERSONS_FOLDER))) return;
    // Not sooner, since it would take the processor from the worker that is starting.
    await run.writer.until(() => agent.modelRequest, signal);
    if (!signal.aborted) await this.takeCheckpoint();
  }

  /** For when the attempt's processes are gone. */
  async endAll(): Promise<void> {
    await Promise.all(this.#recordings.map((recording) => this.#use((recorder) => recorder.close(recording))));
  }

  get #recordings(): EventOf<"recording.opened">[] {
    const { run, agent } = this.#attempt;
    const all = run.writer.state.folders.get(this.#folder)?.recordings.values() ?? [];
    return [...all].filter((recording) => recording.agent === agent.id);
  }

  #find(toolCallId: string) {
    return this.#attempt.run.writer.state.folders.get(this.#folder)?.recordings.get(toolCallId);
  }

  async #use(work: (recorder: ChangeRecorder) => Promise<void>): Promise<void> {
    try {
      await work(await this.#attempt.run.workspace.recorder());
    } catch (error) {
      this.#noteUnrecorded(`a checkpoint failed (${messageOf(error)})`);
    }
  }

  #noteUnrecorded(reason: string): void {
    const { run, agent } = this.#attempt;
    noteUnrecorded(run.writer, { agent: agent.id, worktree: this.#folder || undefined, reason });
  }
}
