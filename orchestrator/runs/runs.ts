import { setTimeout as sleep } from "node:timers/promises";
import type { ChangeControls, Diff, DiffRequest } from "../../protocol/changes.ts";
import type { Command } from "../../protocol/control.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { Flags } from "../../protocol/plan.ts";
import { takeSnapshot } from "../../state/reader.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { RunState } from "../../state/state.ts";
import { projectFolder } from "../settings/project.ts";
import type { StoredRun } from "../store/store.ts";
import { changeControls } from "./change-controls.ts";
import { type SuspendOptions, sendCommand, suspendAndWait } from "./command.ts";
import { readRun, type ServiceContext, withJournal } from "./context.ts";
import { forPool } from "./for-pool.ts";
import type { ResumeAllRequest } from "./keep-alive/resume-all.ts";
import type { LandRequest } from "./land.ts";
import { findRun, listRun, type RunListing } from "./list.ts";
import { diffOf, findLeftOut, summarizeWork, type WorkSummary } from "./review.ts";
import type { RunView, SupervisedRun } from "./run-view.ts";
import type { Resume, StartRequest } from "./start-request.ts";
import { Stores } from "./stores.ts";
import { Supervisors } from "./supervisors.ts";
import type { ExportRequest } from "./travel/export.ts";
import type { UsageRequest } from "./usage.ts";

/** How long a run whose lead has ended may take to end as well. */
const ENDING_MS = 5000;

interface RunsOptions extends Partial<Pick<ServiceContext, "env">>, Pick<ServiceContext, "warn" | "keeper"> {
  /** Its project is the one that `last` refers to. */
  cwd: string;
  /** Further settings, which may name a pool. */
  flags?: Pick<Flags, "config" | "settings">;
}

/**
 * The one service behind the command, the library and the MCP server. Each method takes a run's whole id, which `find`
 * gives. The engine is loaded only by those that need it.
 */
export class Runs {
  /** The runs that this service has started, for as long as they go on. */
  readonly supervisors = new Supervisors();
  readonly #cwd: string;
  readonly #context: ServiceContext & { stores: Stores };

  constructor({ cwd, env = process.env, flags = {}, warn, keeper }: RunsOptions) {
    this.#cwd = cwd;
    const stores = new Stores({ cwd, env, flags });
    this.#context = { cwd, env, warn, keeper, store: stores, stores };
  }

  /** What there is only in a pool. Rejects when none is set. */
  async pool() {
    const [{ PoolService }, pool] = await Promise.all([import("./pool/service.ts"), this.#context.stores.needPool()]);
    return new PoolService(this.#context, pool, this.#cwd);
  }

  /** For the overview of all runs, which keeps the live ones open. */
  get store(): Pick<Stores, "open" | "stampOf" | "listPool" | "withLocal"> {
    return this.#context.stores;
  }

  /** `reference` is an id, a unique prefix of one, a name, or `last`. */
  find(reference = "last"): Promise<string> {
    return findRun(this.#context.stores, reference, projectFolder(this.#cwd));
  }

  /** Newest first, without opening any: all runs, or this project's. With `local`, none of a pool's. */
  stored({ here = false, local = false } = {}): Promise<StoredRun[]> {
    const { stores } = this.#context;
    return (local ? stores.local : stores).list(here ? projectFolder(this.#cwd) : undefined);
  }

  /** The same, for whoever can do without a pool that cannot be reached. `missing` then says why. */
  reachable({ here = false } = {}) {
    return this.#context.stores.listReachable(here ? projectFolder(this.#cwd) : undefined);
  }

  /** A line's worth of each. */
  async list(stored: StoredRun[]): Promise<RunListing[]> {
    const listings: RunListing[] = [];
    for (const run of stored) listings.push(await listRun(this.#context.store, run, { withInputs: true }));
    return listings;
  }

  /** Opens a run for as long as `use` takes. */
  withView<Result>(id: string, use: (view: RunView) => Result | Promise<Result>): Promise<Result> {
    const command = (given: Command) => this.command(id, given);
    return withJournal(this.#context, id, (journal) => use({ ...journal, ...this.changes(id), command }));
  }

  /** The state in its journal. `snapshot` adds what a live run is streaming. */
  async read(id: string): Promise<RunState> {
    return (await readRun(this.#context, id)).run;
  }

  snapshot(id: string): Promise<RunSnapshot> {
    return this.withView(id, (view) => takeSnapshot(view));
  }

  /** Sentences on the notices and spans that have not arrived, and on a refusal under `resume --all`. */
  async undelivered(id: string): Promise<string[]> {
    return (await import("./setbacks.ts")).describeSetbacks(this.#context, id);
  }

  /**
   * Starts, resumes or forks a run, in this process or in the pool. What is wrong with it is a `UsageError`, before
   * anything is stored. `signal` takes back a run that is still being sent.
   */
  start(request: StartRequest, signal?: AbortSignal): Promise<SupervisedRun> {
    return this.supervisors.add(async () => {
      const pooled = await forPool(this.#context.stores, request);
      if (pooled) return (await this.pool()).start(pooled, signal);
      return (await import("./start.ts")).startRun(this.#context, request);
    });
  }

  /** The same in a process of its own, which outlives this one. A run that is kept alive gets its watchdog. */
  async detach(request: StartRequest): Promise<{ run: string; warnings: string[] }> {
    const pooled = await forPool(this.#context.stores, request);
    if (pooled) return (await this.pool()).send({ ...pooled, interactive: true });
    return (await import("./detach.ts")).detachRun(this.#context, request);
  }

  /** Puts a warning in the journal of a run that has stopped. */
  async recordWarning(id: string, message: string): Promise<void> {
    return (await import("./offline.ts")).recordWarning(this.#context, id, message);
  }

  /** Whether this start is to have a watchdog, which only `detach` gives it. */
  async willKeepAlive(request: StartRequest): Promise<boolean> {
    return (await import("./keep-alive/flag.ts")).willKeepAlive(this.#context, request);
  }

  /** The far side of `detach` for such a start. The reason of `stop` is a signal's name. */
  async runWatchdog(stop: AbortSignal): Promise<void> {
    this.#context.isDetached = true;
    return (await import("./keep-alive/watchdog.ts")).runWatchdog(this.#withoutPool(), stop);
  }

  /** Detaches a resume of each run that is owed one, and yields what became of each. */
  async *resumeAll(request: ResumeAllRequest) {
    yield* (await import("./keep-alive/resume-all.ts")).resumeAll(this.#withoutPool(), request);
  }

  /** The far side of `detach`. Resolves to the run that it was handed, if that has started. */
  async acceptDetached(): Promise<SupervisedRun | undefined> {
    this.#context.isDetached = true;
    return (await import("./detach.ts")).acceptDetached((request) => this.start(request));
  }

  /**
   * Gives the lead a message: as a steer while this service supervises it, and else by a resume. Resolves to that new
   * start, if it took one.
   */
  async message(request: Omit<Resume, "kind"> & { message: string }): Promise<SupervisedRun | undefined> {
    const live = this.supervisors.get(request.run);
    if (live && !live.isSuspending()) {
      try {
        await live.view.command({ action: "steer", agent: "1", text: request.message });
        return undefined;
      } catch (error) {
        // The lead may have ended just as the message was sent.
        if (!(await Promise.race([live.outcome, sleep(ENDING_MS)]))) throw error;
      }
    }
    await Promise.allSettled([live?.outcome]);
    // Whoever talks with a lead may throw its work away between two messages.
    return this.start({ kind: "resume", allowMissing: true, ...request });
  }

  /** What a conversation needs besides its run. `cwd` is the folder that its run works in. */
  async conversations(cwd = this.#cwd) {
    return new (await import("./conversation/conversations.ts")).Conversations(this.#withoutPool(), cwd);
  }

  /** Resolves once the command is in the journal, whether or not the run is live. */
  command(id: string, command: Command): Promise<void> {
    return this.supervisors.get(id)?.view.command(command) ?? sendCommand(this.#context, id, command);
  }

  /** Resolves once the run has stopped, to its end. Within its grace it may yet finish. */
  suspend(id: string, options: SuspendOptions = {}): Promise<EventOf<"run.ended">> {
    return this.withView(id, (view) => suspendAndWait(view, options));
  }

  /** `client` is for an agent to which the whole run is one child. */
  changes(id: string, { client = false } = {}): ChangeControls {
    return changeControls(this.#context, id, client);
  }

  /** What a run has changed in the person's files, and the work that is still to be merged. */
  summarizeWork(run: RunState): Promise<WorkSummary> {
    return summarizeWork(this.#context, run);
  }

  diff(run: RunState, request: DiffRequest): Promise<Diff> {
    return diffOf(this.#context, run, request);
  }

  findLeftOut(run: RunState) {
    return findLeftOut(this.#context, run);
  }

  /** Brings the lead's worktree up to the project's files, and says what that did. */
  async sync(id: string): Promise<string> {
    return (await import("./apply.ts")).syncRun(this.#context, id);
  }

  async findReadable(run: RunState, paths: string[]): Promise<boolean[]> {
    return (await import("./readable-files.ts")).findReadable(this.#context, run, paths);
  }

  /** Reads the ends of the outputs that were too long for their results. */
  async keptOutputs(id: string) {
    return (await import("./kept-outputs.ts")).keptOutputsIn((await this.#context.store.filesOf(id)).output);
  }

  /** A text as a model may be given it: without secrets, and cut if it is long. */
  async limitForModel(run: RunState, text: string): Promise<string> {
    return (await import("./answer.ts")).limitForModel(this.#context, run, text);
  }

  /** A run's answer as a model may be given it, what the journal saw, and where its work lies. */
  async answerForModel(view: RunView, run: RunState): Promise<{ answer: string; work: string }> {
    return (await import("./answer.ts")).answerForModel(view, run, await this.#context.store.pathsOf(run.id));
  }

  /** Commits the work of isolated agents to a branch, one commit for each. */
  async land(id: string, request: LandRequest) {
    return (await import("./land.ts")).landRun(this.#context, id, request);
  }

  /** Writes a stopped run as one file. Resolves to sentences on what that does not hold. */
  async export(id: string, request: ExportRequest): Promise<string[]> {
    return (await import("./travel/export.ts")).exportRun(this.#context, id, request);
  }

  async import(file: string) {
    return (await import("./travel/import.ts")).importRun(this.#context, file, this.#cwd);
  }

  async pruneBranches() {
    return (await import("./prune-branches.ts")).pruneBranches(this.#context, this.#cwd);
  }

  async usage({ here, ...request }: UsageRequest & { here?: boolean }) {
    const { runs, missing } = await this.reachable({ here });
    if (missing) this.#context.warn(`The totals leave out the pool's runs. ${missing}`);
    return (await import("./usage.ts")).sumUsage(this.#context, runs, request);
  }

  /** Sends every span that has ended to the collector, or rejects. */
  async exportTrace(view: RunView): Promise<{ spans: number; traceId: string }> {
    return (await import("./export-spans.ts")).exportWhole(this.#context, view);
  }

  /** Deletes the runs whose last event was before `cutoff`, and yields what became of each. */
  async *prune(options: { cutoff: number; suspended?: boolean }) {
    yield* (await import("./prune.ts")).pruneRuns(this.#context, options);
  }

  #withoutPool(): ServiceContext {
    return { ...this.#context, store: this.#context.stores.local, stores: undefined };
  }
}
