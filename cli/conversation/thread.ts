import { expandTask } from "../../orchestrator/runs/expand-task.ts";
import type { RunView, SupervisedRun } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import type { Resume } from "../../orchestrator/runs/start-request.ts";
import type { Command } from "../../protocol/control.ts";
import type { Flags } from "../../protocol/plan.ts";
import { isLive } from "../../state/snapshot.ts";
import { UsageError } from "../../system/errors.ts";
import { StartFlags } from "./start-flags.ts";

/** A template's front matter sets these for one message, so each start names them anew. */
const RENEWED: (keyof Flags)[] = ["effort", "settings"];
const BEGUN = new Set(["model.started", "tool.started", "request.opened"]);
const BEGIN_MS = 10_000;

/** The run of one conversation: started by the first message, steered while it works, and resumed when it has ended. */
export class Thread {
  readonly runs: Runs;
  readonly cwd: string;
  readonly flags: StartFlags;
  view?: RunView;
  /** The latest start in this process. */
  started?: SupervisedRun;
  /** Lets go of the view, once nothing reads it. */
  #release = () => {};
  #service?: ReturnType<Runs["conversations"]>;

  constructor(runs: Runs, cwd: string, flags: StartFlags) {
    [this.runs, this.cwd, this.flags] = [runs, cwd, flags];
  }

  /** Opens a stored run, in the folder where it began, and starts nothing. */
  static async reopen(
    serviceIn: (cwd: string) => Runs,
    cwd: string,
    reference: string,
    chosen: Flags,
  ): Promise<Thread> {
    const home = serviceIn(cwd);
    const id = await home.find(reference);
    const snapshot = await home.snapshot(id);
    const { plan, started } = snapshot.run;
    if (plan.kind !== "task")
      throw new UsageError(
        `Run ${id} is a ${plan.kind}, which has no lead to talk with. \`brood watch ${id}\` shows it.`,
      );
    if (snapshot.pool)
      throw new UsageError(
        `Run ${id} is a pool's, and a conversation works on this machine. To continue it: brood resume ${id} --message "TEXT"`,
      );
    if (isLive(snapshot))
      throw new UsageError(
        `Run ${id} is live in another process. \`brood watch ${id}\` shows it, and \`brood suspend ${id}\` frees it.`,
      );
    const thread = new Thread(serviceIn(started.cwd), started.cwd, new StartFlags(chosen, snapshot.run));
    thread.view = await new Promise<RunView>((resolve, reject) => {
      const hold = (view: RunView) =>
        new Promise<void>((release) => {
          thread.#release = release;
          resolve(view);
        });
      thread.runs.withView(id, hold).catch(reject);
    });
    return thread;
  }

  get id(): string {
    if (!this.view) throw new UsageError("The conversation has not begun. Send a message first.");
    return this.view.id;
  }

  /** The start that is at work, and has not begun to stop. */
  get live(): SupervisedRun | undefined {
    const live = this.view && this.runs.supervisors.get(this.view.id);
    return live?.isSuspending() === false ? live : undefined;
  }

  /** It is kept, since it remembers the project's paths. */
  service() {
    this.#service ??= this.runs.conversations();
    return this.#service;
  }

  /** `extras` follow the message. Resolves to the warnings that no start will show. */
  async deliver(typed: string, extras: string[], signal: AbortSignal): Promise<string[]> {
    const { runs, cwd, flags } = this;
    const isWorking = this.live !== undefined;
    // A task that a hook has refused would be refused again, before every later message.
    const ended = this.view && !isWorking ? await this.#lastEnd() : undefined;
    const isNew = !this.view || (ended?.cause === "hook" && ended.usage.input === 0);
    const conversation = isNew ? undefined : { isWorking, lasting: flags.lasting };
    const expanded = await expandTask(typed, { cwd, flags: flags.standing, env: process.env, conversation, signal });
    // Only what the person typed names files. A template has attached its own, and its shell lines may print anything.
    const service = await this.service();
    const attached = await service.attach(typed, { ...flags.lasting, ...flags.standing, ...expanded.flags });
    const task = [expanded.task + attached.text.slice(typed.length), ...extras].join("\n\n");
    const warnings = [...(expanded.warnings ?? []), ...attached.warnings];
    signal.throwIfAborted();
    const common = { flags: flags.next(expanded.flags, { isNew }), warnings, interactive: true };
    const started = await (isNew
      ? runs.start({ ...common, kind: "new", plan: { kind: "task", task }, cwd })
      : runs.message({ ...common, run: this.id, message: task, without: RENEWED }));
    if (!started) return warnings;
    this.#take(started, expanded.lasting);
    return [];
  }

  /** A start with no message. */
  async resume(request: Pick<Resume, "compact"> = {}): Promise<void> {
    await this.stop();
    const common = { run: this.id, flags: this.flags.next(), without: RENEWED, interactive: true, allowMissing: true };
    this.#take(await this.runs.start({ ...common, ...request, kind: "resume" }));
  }

  /** Resolves to whether a lead at work has taken it. */
  async commandLive(command: Command): Promise<boolean> {
    const { live } = this;
    try {
      await live?.view.command(command);
      return live !== undefined;
    } catch (error) {
      // The lead may have ended just as the command was sent.
      if ((await this.runs.read(this.id)).topLevel[0]?.pendingOutcome) return false;
      throw error;
    }
  }

  /** An interrupt holds no lead that has a message to read, so it waits until the one that began this start is read. */
  async interrupt(signal: AbortSignal): Promise<void> {
    const { live } = this;
    const within = AbortSignal.any([signal, AbortSignal.timeout(BEGIN_MS)]);
    for await (const events of live?.view.follow({ after: live.after, signal: within }) ?? [])
      if (events.some(({ type }) => BEGUN.has(type))) break;
    await this.commandLive({ action: "interrupt", agent: "1", hold: true });
  }

  /** Resolves when no start is live. */
  async stop(): Promise<void> {
    this.live?.suspend();
    await Promise.allSettled([this.started?.outcome]);
  }

  close(): void {
    this.#release();
  }

  async #lastEnd() {
    return this.started ? this.started.outcome.catch(() => undefined) : (await this.runs.read(this.id)).ended;
  }

  #take(started: SupervisedRun, lasting?: Flags): void {
    this.flags.taken(lasting);
    setImmediate(this.#release); // By then the dashboard has the new view.
    [this.started, this.view] = [started, started.view];
    // Its spans are read through its view.
    this.#release = () => void started.exported.then(() => setImmediate(() => started.view.close()));
  }
}
