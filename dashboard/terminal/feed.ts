import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Event, EventOf } from "../../protocol/events.ts";
import { RunReader } from "../../state/reader.ts";
import { NO_OUTPUT, type RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { extendTimeline, type Timeline } from "../../state/timeline.ts";
import { Transcript, type TranscriptEntry } from "../../state/transcript.ts";
import type { Scene } from "./scene.ts";

/** The detail is read from between one and two strides before an agent's latest event, however long its life. */
const STRIDE = 400;
const MAX_WARNINGS = 50;
const RESUME_POLL_MS = 1000;

/** Keeps up with a run: its state, its timeline, what streams, and the transcript of the one agent being looked at. */
export class Feed {
  /** Goes up whenever there is something new to draw. */
  version = 0;
  view?: RunView;
  /** In a conversation: the output of the lead's jobs, which outlive each start. */
  keptJobOutput?: () => Record<string, string>;
  #reader?: RunReader;
  #supervised = false;
  #standing = "";
  #liveOutput = NO_OUTPUT;
  #isAskingForOutput = false;
  #transcript?: Transcript;
  readonly #timeline: Timeline = new Map();
  readonly #warnings: EventOf<"warning">[] = [];
  readonly #strides = new Map<string, { events: number; older: number; newer: number }>();

  /** Catches up at once, and resolves when no supervisor is left. A resumed run may come with a new view. */
  async follow(view: RunView, signal: AbortSignal): Promise<void> {
    const reader: RunReader =
      this.#reader ?? new RunReader(view, (event, run) => reader === this.#reader && this.#take(event, run));
    this.#reader = reader;
    this.view = reader.source = view;
    this.catchUp();
    for await (const snapshot of reader.follow(signal)) if (reader === this.#reader) this.#noteLiveness(snapshot);
  }

  /** For events that were recorded with no supervisor, such as an undo. */
  catchUp(): void {
    if (this.#reader) this.#noteLiveness(this.#reader.read());
  }

  /** Before it follows another run. */
  clear(): void {
    this.view = this.#reader = this.#transcript = undefined;
    [this.#supervised, this.#liveOutput] = [false, NO_OUTPUT];
    this.#timeline.clear();
    this.#strides.clear();
    this.forgetWarnings();
  }

  forgetWarnings(): void {
    this.#warnings.length = 0;
  }

  /** Goes on past the run's end, since it may be resumed from elsewhere. */
  async watch(view: RunView, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.follow(view, signal);
      await sleep(RESUME_POLL_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** Asks what streams. A supervisor that is slow to say is not asked again meanwhile. */
  async askForOutput(): Promise<void> {
    if (!this.view || this.#isAskingForOutput) return;
    this.#isAskingForOutput = true;
    const agent = this.#transcript?.agent;
    const liveOutput = this.#supervised
      ? await this.view.liveOutput(agent).catch(() => NO_OUTPUT)
      : { ...NO_OUTPUT, jobs: agent === "1" ? this.keptJobOutput?.() : undefined };
    this.#isAskingForOutput = false;
    if (isDeepStrictEqual(liveOutput, this.#liveOutput)) return;
    this.#liveOutput = liveOutput;
    this.version++;
  }

  scene(now?: number): Scene | undefined {
    if (!this.#reader || (!this.#reader.seq && !this.view?.pool?.().standIn)) return undefined;
    const snapshot = this.#reader.snapshot(this.#liveOutput, now);
    return {
      ...snapshot,
      liveOutput: {
        ...snapshot.liveOutput,
        jobs: this.keptJobOutput ? this.#liveOutput.jobs : snapshot.liveOutput.jobs,
      },
      timeline: this.#timeline,
      warnings: this.#warnings,
      transcriptOf: (agent) => this.#transcriptOf(agent),
    };
  }

  #transcriptOf({ id }: AgentState): TranscriptEntry[] {
    if (this.#transcript?.agent !== id) {
      this.#transcript = new Transcript(id, this.view?.read({ agent: id, after: this.#strides.get(id)?.older }) ?? []);
    }
    return this.#transcript.entries;
  }

  #take(event: Event, run: RunState): void {
    extendTimeline(this.#timeline, run, event);
    this.#transcript?.add(event);
    if ("agent" in event && event.agent) this.#count(event.agent, event.seq);
    if (event.type === "warning") this.#warn(event);
    this.version++;
  }

  #count(agent: string, seq: number): void {
    const stride = this.#strides.get(agent) ?? { events: 0, older: 0, newer: 0 };
    if (++stride.events % STRIDE === 0) [stride.older, stride.newer] = [stride.newer, seq];
    this.#strides.set(agent, stride);
  }

  /** Each resume reads the settings afresh, and so repeats their warnings. */
  #warn(warning: EventOf<"warning">): void {
    if (this.#warnings.some(({ message }) => message === warning.message)) return;
    if (this.#warnings.push(warning) > MAX_WARNINGS) this.#warnings.shift();
  }

  #noteLiveness({ supervised, hasWatchdog = false, pool }: RunSnapshot): void {
    const standing = JSON.stringify([hasWatchdog, { ...pool, standIn: undefined }]);
    if (supervised !== this.#supervised || standing !== this.#standing) this.version++;
    [this.#supervised, this.#standing] = [supervised, standing];
  }
}
