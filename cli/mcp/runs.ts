import { launch, relaunch, type SupervisedRun } from "../../orchestrator/runs/start.ts";
import { storeFolder } from "../../orchestrator/settings/paths.ts";
import { projectFolder } from "../../orchestrator/settings/project.ts";
import { listRuns, type StoredRun } from "../../orchestrator/store/folders.ts";
import type { DelegateArguments } from "../../protocol/delegation.ts";
import type { Flags } from "../../protocol/plan.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { tell } from "../output/print.ts";

/** Each run has workers and limits of its own, so only this bounds a client's fan-out. */
const MAX_LIVE = 32;

/** The runs that one server supervises. */
export class Runs {
  /** Those that it has started or continued, oldest first. */
  readonly known = new Set<string>();
  /** Those whose end the client has not been told of. */
  readonly unreported = new Set<string>();
  readonly flags: Flags;
  readonly #cwd: string;
  readonly #live = new Map<string, SupervisedRun>();
  /** One for each run, from before its launch until its spans are sent. */
  readonly #tenures = new Set<Promise<void>>();
  readonly #closed = new AbortController();
  #suspension?: Parameters<SupervisedRun["suspend"]>;

  constructor(cwd: string, flags: Flags) {
    this.#cwd = cwd;
    this.flags = flags;
  }

  /** Aborts once the server is ending and all its runs have stopped. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  live(id: string): SupervisedRun | undefined {
    return this.#live.get(id);
  }

  /** Any run of this project, so that a client which has been restarted can take up its earlier ones. */
  find(id: string): StoredRun {
    const [run] = this.stored([id]);
    if (run) return run;
    const yours = [...this.known].slice(-20).join(", ") || "none";
    throw new UsageError(`There is no agent "${id}". Use an id that \`delegate\` gave. Yours are: ${yours}.`);
  }

  /** Oldest first, less any that have been pruned. */
  stored(ids: string[]): StoredRun[] {
    return listRuns(storeFolder(process.env), projectFolder(this.#cwd))
      .filter(({ id }) => ids.includes(id))
      .reverse();
  }

  start({ task, agent, isolation, schema }: DelegateArguments, outer?: TraceCarrier): Promise<SupervisedRun> {
    const flags = { ...this.flags, agent: agent || this.flags.agent || "general" };
    const how = { cwd: this.#cwd, flags, env: process.env, interactive: false, outer };
    return this.#supervise(() => launch({ kind: "task", task, isolation, schema }, how));
  }

  resume(run: StoredRun, message: string): Promise<SupervisedRun> {
    const flags = { ...this.flags, agent: undefined };
    return this.#supervise(() => relaunch(run, { flags, env: process.env, interactive: false, message }));
  }

  /** Resolves when every run has stopped and sent its spans. */
  async suspend(...suspension: Parameters<SupervisedRun["suspend"]>): Promise<void> {
    this.#suspension = suspension;
    for (const run of this.#live.values()) run.suspend(...suspension);
    await Promise.all(this.#tenures);
    this.#closed.abort();
  }

  #supervise(begin: () => Promise<SupervisedRun>): Promise<SupervisedRun> {
    if (this.#suspension) throw new UsageError("Brood is shutting down.");
    if (this.#tenures.size >= MAX_LIVE)
      throw new UsageError(`${MAX_LIVE} agents of yours are at work, which is the limit. Wait for one first.`);
    const begun = begin();
    const tenure = begun
      .then((run) => this.#seeThrough(run))
      .catch(() => {}) // The caller hears why it did not begin.
      .finally(() => this.#tenures.delete(tenure));
    this.#tenures.add(tenure);
    return begun;
  }

  async #seeThrough(run: SupervisedRun): Promise<void> {
    const { id } = run.view;
    this.#live.set(id, run);
    this.known.add(id);
    this.unreported.add(id);
    if (this.#suspension) run.suspend(...this.#suspension);
    const ended = await run.outcome.catch((error) => tell(`warning: ${messageOf(error)}`));
    this.#live.delete(id);
    if (!ended || ended.status === "suspended") tell(`Run ${id} is suspended. To go on: brood resume ${id}`);
    const warning = await run.exported;
    if (warning) tell(`warning: ${warning}`);
    run.view.close();
  }
}
