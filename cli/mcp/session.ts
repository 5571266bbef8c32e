import type { Interruption, SupervisedRun } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import type { DelegateArguments } from "../../protocol/delegation.ts";
import type { Flags } from "../../protocol/plan.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { tell, warn } from "../output/print.ts";
import { openService } from "../service.ts";

/** Each run has workers and limits of its own, so only this bounds a client's fan-out. */
const MAX_LIVE = 32;

/** What the server knows of its one client: which runs are the client's, and which ends it has heard of. */
export class McpSession {
  readonly runs: Runs;
  readonly flags: Flags;
  /** The runs that it has started or continued, oldest first. */
  readonly known = new Set<string>();
  /** Those whose end the client has not been told of. */
  readonly unreported = new Set<string>();
  readonly #cwd: string;
  readonly #closed = new AbortController();

  constructor(cwd: string, flags: Flags) {
    this.runs = openService({ cwd, options: flags });
    this.flags = flags;
    this.#cwd = cwd;
  }

  /** Aborts once the server is ending and all its runs have stopped. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Any run of this project or of the pool, so that a client which has been restarted can take up its earlier ones. */
  async find(id: string): Promise<string> {
    if ((await this.stored([id])).length > 0) return id;
    const yours = [...this.known].slice(-20).join(", ") || "none";
    throw new UsageError(`There is no agent "${id}". Use an id that \`delegate\` gave. Yours are: ${yours}.`);
  }

  /** Oldest first, less any that have been pruned. */
  async stored(ids: string[]): Promise<string[]> {
    const here = await this.runs.stored({ here: true, local: true });
    const isAllHere = ids.every((wanted) => here.some(({ id }) => id === wanted));
    const there = isAllHere ? [] : (await this.runs.stored()).filter(({ pool }) => pool);
    return [...here, ...there].flatMap(({ id }) => (ids.includes(id) ? id : [])).reverse();
  }

  async start(args: DelegateArguments, outer?: TraceCarrier): Promise<SupervisedRun> {
    const { task, agent, isolation, schema, label, cwd, model, maxTokens } = args;
    this.#checkRoom();
    const flags = { ...this.flags, agent: agent || this.flags.agent || "general" };
    const plan = { kind: "task", task, isolation, schema, label, cwd, model, maxTokens } as const;
    const run = await this.runs.start({ kind: "new", plan, cwd: this.#cwd, flags, outer });
    void this.#track(run);
    return run;
  }

  async message(id: string, message: string): Promise<void> {
    if (!this.runs.supervisors.get(id)) this.#checkRoom();
    const resumed = await this.runs.message({ run: id, message, flags: { ...this.flags, agent: undefined } });
    if (resumed) void this.#track(resumed);
  }

  /** Resolves when every run has stopped and sent its spans. */
  async close(why: Interruption): Promise<void> {
    await this.runs.supervisors.shutDown(why);
    this.#closed.abort();
  }

  #checkRoom(): void {
    if (this.runs.supervisors.size >= MAX_LIVE)
      throw new UsageError(`${MAX_LIVE} agents of yours are at work, which is the limit. Wait for one first.`);
  }

  async #track({ id, outcome, exported, view }: SupervisedRun): Promise<void> {
    this.known.add(id);
    this.unreported.add(id);
    const ended = await outcome.catch((error) => warn(messageOf(error)));
    if (!ended || ended.status === "suspended") tell(`Run ${id} is suspended. To go on: brood resume ${id}`);
    const warning = await exported;
    if (warning) warn(warning);
    view.close();
  }
}
