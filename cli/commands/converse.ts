import { printProgress } from "../../dashboard/plain.ts";
import { showConversation } from "../../dashboard/terminal/show.tsx";
import type { SupervisedRun } from "../../orchestrator/runs/start.ts";
import { storeFolder } from "../../orchestrator/settings/paths.ts";
import { projectFolder } from "../../orchestrator/settings/project.ts";
import { expandTask } from "../../orchestrator/settings/templates.ts";
import { findRun } from "../../orchestrator/store/folders.ts";
import type { Flags } from "../../protocol/plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { type Order, start } from "../order.ts";
import { canDrawOn, neverWaitForTerminal, tell } from "../output/print.ts";
import { printResults } from "../output/results.ts";
import { exitStatusOf, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { catchSignals } from "../signals.ts";
import { steerLead } from "../steer-lead.ts";

/** `brood` alone: the dashboard with a prompt, in which each message continues the lead of one run. */
export default async function converse({ cwd, options }: Invocation<Flags>): Promise<number> {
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
    interrupt: () => talk.suspend("user") || quit(),
    quit,
  }).catch(async (error) => {
    tell(`warning: The dashboard failed (${messageOf(error)}).`);
    if (talk.run) await printProgress(talk.run.view, talk.run.after, process.stderr, close.signal);
  });
  const outcome = shown.then(() => talk.end());
  catchSignals(async () => quit()).suspend({
    outcome,
    suspend(cause, signal) {
      talk.suspend(cause, signal);
      quit();
    },
  });

  const ended = await outcome;
  if (!ended || !talk.run) return EXIT.succeeded;
  const { view, after, exported } = talk.run;
  await printResults(view, { json: false, after });
  const warning = await exported;
  if (warning) tell(`warning: ${warning}`);
  tell(verdictOf(view.id, ended));
  return exitStatusOf(ended);
}

/** One run, started by the first message, steered while it works, and resumed when it has ended. */
class Talk {
  run?: SupervisedRun;
  #state: "idle" | "working" | "suspending" = "idle";
  #latest: Promise<unknown> = Promise.resolve();
  readonly #cwd: string;
  readonly #flags: Flags;

  constructor(cwd: string, flags: Flags) {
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
  suspend(...why: Parameters<SupervisedRun["suspend"]>): boolean {
    if (this.#state !== "working") return false;
    this.#state = "suspending";
    this.run?.suspend(...why);
    return true;
  }

  async end(): Promise<Awaited<SupervisedRun["outcome"]> | undefined> {
    await this.#latest;
    this.suspend("user");
    return this.run?.outcome;
  }

  async #deliver(typed: string): Promise<SupervisedRun["view"] | undefined> {
    const [cwd, flags, previous] = [this.#cwd, this.#flags, this.run];
    const text = await expandTask(typed, { cwd, flags, env: process.env });
    if (previous && this.#state === "working" && (await steerLead(previous, text))) return undefined;
    await Promise.allSettled([previous?.outcome]);
    const stored = previous && findRun(storeFolder(process.env), previous.view.id, projectFolder(cwd));
    const order: Order = stored
      ? { kind: "resume", run: stored, message: text, flags }
      : { kind: "launch", plan: { kind: "task", task: text }, cwd, flags };
    this.run = await start(order, true);
    this.#state = "working";
    void Promise.allSettled([this.run.outcome]).then(() => {
      this.#state = "idle";
    });
    // Its spans are read through its view, and by the time they are out the dashboard has the new one.
    void previous?.exported.then(() => setImmediate(() => previous.view.close()));
    return this.run.view;
  }
}
