import { printProgress } from "../../dashboard/plain.ts";
import { showConversation } from "../../dashboard/terminal/show.tsx";
import { expandTask } from "../../orchestrator/runs/expand-task.ts";
import type { Interruption, SupervisedRun } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import type { Flags } from "../../protocol/plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { tellEnd } from "../output/digest.ts";
import { canDrawOn, neverWaitForTerminal, warn } from "../output/print.ts";
import { printResults } from "../output/results.ts";
import { exitStatusOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";
import { catchSignals } from "../signals.ts";

/** `brood` alone: the dashboard with a prompt, in which each message continues the lead of one run. */
export async function converse({ cwd, options }: Invocation<Flags>): Promise<number> {
  if (!canDrawOn(process.stderr))
    throw new UsageError('A conversation needs a terminal. Elsewhere use brood run "TASK".');
  neverWaitForTerminal();
  const talk = new Talk(cwd, options);
  const close = new AbortController();
  const quit = () => close.abort();
  const shown = showConversation({
    out: process.stderr,
    signal: close.signal,
    say: (text) => talk.say(text),
    interrupt: () => talk.suspend() || quit(),
    quit,
  }).catch(async (error) => {
    warn(`The dashboard failed (${messageOf(error)}).`);
    if (talk.run) await printProgress(talk.run.view, talk.run.after, process.stderr, close.signal);
  });
  const outcome = shown.then(() => talk.end());
  catchSignals(async () => quit()).suspend({
    outcome,
    suspend(why) {
      talk.suspend(why);
      quit();
    },
  });

  const ended = await outcome;
  if (!ended || !talk.run) return EXIT.succeeded;
  const { view, after, exported } = talk.run;
  await printResults(view, { json: false, after });
  const warning = await exported;
  if (warning) warn(warning);
  await tellEnd(ended, talk.run.summarizeWork());
  return exitStatusOf(ended);
}

/** One run, started by the first message, steered while it works, and resumed when it has ended. */
class Talk {
  run?: SupervisedRun;
  #suspended?: SupervisedRun;
  #latest: Promise<unknown> = Promise.resolve();
  /** What the front matter of earlier templates asks of the next start. */
  #lasting: Flags = {};
  readonly #ending = new AbortController();
  readonly #runs: Runs;
  readonly #cwd: string;
  readonly #flags: Flags;

  constructor(cwd: string, flags: Flags) {
    this.#runs = openService(cwd);
    this.#cwd = cwd;
    this.#flags = flags;
  }

  /** Messages go one at a time, so that two quick ones cannot start two runs. Resolves to any new view. */
  say(text: string): Promise<SupervisedRun["view"] | undefined> {
    const said = this.#latest.then(() => this.#deliver(text));
    this.#latest = said.catch(() => {});
    return said;
  }

  /** Whether there was work to suspend. */
  suspend(why?: Interruption): boolean {
    const live = this.run && this.#runs.supervisors.get(this.run.id);
    if (!live || live === this.#suspended) return false;
    this.#suspended = live;
    live.suspend(why);
    return true;
  }

  async end(): Promise<Awaited<SupervisedRun["outcome"]> | undefined> {
    this.#ending.abort();
    await this.#latest;
    this.suspend();
    return this.run?.outcome;
  }

  async #deliver(typed: string): Promise<SupervisedRun["view"] | undefined> {
    const [cwd, flags, latest] = [this.#cwd, this.#flags, this.run];
    const isWorking = latest && this.#runs.supervisors.get(latest.id)?.isSuspending() === false;
    // A task that a hook has refused would be refused again, before every later message.
    const ended = isWorking ? undefined : await latest?.outcome.catch(() => undefined);
    const previous = ended?.cause === "hook" && ended.usage.input === 0 ? undefined : latest;
    const conversation = previous && { isWorking: Boolean(isWorking), lasting: this.#lasting };
    const context = { cwd, flags, env: process.env, conversation, signal: this.#ending.signal };
    const { task, flags: added, lasting, warnings } = await expandTask(typed, context);
    const common = { flags: { ...this.#lasting, ...flags, ...added }, warnings, interactive: true };
    const started = await (previous
      ? this.#runs.message({ ...common, run: previous.id, message: task, without: ["effort", "settings"] })
      : this.#runs.start({ ...common, kind: "new", plan: { kind: "task", task }, cwd }));
    if (!started) return undefined;
    // The run keeps a model by itself, and the person may yet change it in the dashboard.
    const { model, ...kept } = this.#lasting;
    this.#lasting = { ...kept, ...lasting };
    this.run = started;
    // Its spans are read through its view, and by the time they are out the dashboard has the new one.
    void latest?.exported.then(() => setImmediate(() => latest.view.close()));
    return started.view;
  }
}
