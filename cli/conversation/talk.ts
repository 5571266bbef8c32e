import type { Conversation } from "../../dashboard/terminal/conversation/conversation.ts";
import { Keeper } from "../../orchestrator/runs/keeper.ts";
import type { Interruption } from "../../orchestrator/runs/run-view.ts";
import { Runs } from "../../orchestrator/runs/runs.ts";
import { loadSettings } from "../../orchestrator/settings/load.ts";
import type { Flags } from "../../protocol/plan.ts";
import { quoteCommand } from "../../state/calls.ts";
import { commandsIn } from "../../state/typed-part.ts";
import { UsageError } from "../../system/errors.ts";
import { warn } from "../output/print.ts";
import { StartFlags } from "./start-flags.ts";
import { Thread } from "./thread.ts";
import { redoLatest, undoMessage } from "./undos.ts";

const MAX_SHARED_COMMANDS = 20;
/** Completion asks at every key. */
const FRESH_MS = 3000;

type Method<Name extends keyof Conversation> = NonNullable<Conversation[Name]>;

/** All that a person does at the prompt of `brood`, in one conversation after another. */
export class Talk implements Conversation {
  onChange?: Conversation["onChange"];
  onWarning?: Conversation["onWarning"];
  thread: Thread;
  /** Whether the latest start's answer is still the conversation's last word. */
  hasFreshOutcome = false;
  readonly #cwd: string;
  readonly #given: Flags;
  readonly #keeper = new Keeper();
  readonly #ending = new AbortController();
  #preparing = new AbortController();
  #latest: Promise<unknown> = Promise.resolve();
  #shell: Promise<unknown> = Promise.resolve();
  /** The person's own commands, as the lead will get them. */
  readonly #ran: string[] = [];
  /** On messages that were still on their way as the prompt closed. */
  readonly #unsent: string[] = [];
  readonly #lookups = new Map<string, { at: number; found: Promise<unknown> }>();

  constructor(cwd: string, flags: Flags) {
    [this.#cwd, this.#given] = [cwd, flags];
    this.thread = new Thread(this.#serviceIn(cwd), cwd, new StartFlags(flags));
    this.#keeper.onJobEnd = () => this.onChange?.();
  }

  get view() {
    return this.thread.view;
  }

  get upcoming() {
    return { ...this.thread.flags.upcoming, commands: this.#ran.length };
  }

  get jobOutput() {
    return this.#keeper.jobOutput;
  }

  say(text: string) {
    const signal = AbortSignal.any([this.#ending.signal, this.#preparing.signal]);
    return this.#inTurn(async () => {
      const ran = [...this.#ran];
      const warnings = await this.thread.deliver(text, ran, signal).catch((error) => {
        if (this.#ending.signal.aborted) this.#unsent.push(`This was not sent: ${text}`);
        throw error;
      });
      for (const warning of warnings) this.#warn(warning);
      this.#ran.splice(0, ran.length);
      this.hasFreshOutcome = true;
    });
  }

  answer(request: string, text: string) {
    return this.#inTurn(async (thread) => {
      const { live } = thread;
      if (!live) await thread.stop();
      await thread.runs.command(thread.id, { action: "answer", request, text });
      if (!live) await thread.resume();
      this.hasFreshOutcome = true;
    });
  }

  async interruptLead() {
    this.#preparing.abort(new UsageError("You interrupted, so the message was not sent."));
    this.#preparing = new AbortController();
    await this.#inTurn((thread) => thread.interrupt(this.#ending.signal));
  }

  setModel(name: string) {
    return this.#inTurn(async (thread) => {
      const model = await (await this.thread.service()).checkModel(name, thread.flags.standing);
      await thread.commandLive({ action: "configure", agent: "1", model });
      thread.flags.setModel(model);
      return model;
    });
  }

  setEffort: Method<"setEffort"> = (effort) =>
    this.#inTurn(async (thread) => {
      if (effort) await thread.commandLive({ action: "configure", agent: "1", effort });
      thread.flags.setEffort(effort);
    });

  compact(instructions?: string) {
    return this.#inTurn(async (thread) => {
      const command = { action: "compact", agent: "1", instructions } as const;
      if (await thread.commandLive(command)) return;
      await thread.stop();
      const lead = (await thread.runs.read(thread.id)).topLevel[0];
      await (lead?.pendingOutcome
        ? thread.resume({ compact: { instructions } })
        : thread.runs.command(thread.id, command));
    });
  }

  open(run?: string) {
    return this.#inTurn(async (left) => {
      if (run !== undefined && (await left.runs.find(run)) === left.view?.id) return [];
      // A new conversation goes on with the model and the effort that were chosen, and an earlier one has its own.
      const next =
        run === undefined
          ? new Thread(this.#serviceIn(this.#cwd), this.#cwd, new StartFlags(left.flags.chosen))
          : await Thread.reopen((cwd) => this.#serviceIn(cwd), this.#cwd, run, this.#given);
      const lines = await this.#leave();
      [this.thread, this.hasFreshOutcome] = [next, false];
      if (this.#ran.splice(0).length > 0) lines.push("The output of your !commands does not go to this lead.");
      this.#lookups.clear();
      this.onChange?.({ isReopened: true });
      left.close();
      if (left.view) lines.push(`To go back to the conversation before: /resume ${left.id}`);
      return next.cwd === this.#cwd ? lines : [...lines, `This conversation goes on in ${next.cwd}.`];
    });
  }

  undo = (all: boolean, leave?: string[]) => this.#whenStopped((view) => undoMessage(view, all, leave));
  redo = (leave?: string[]) => this.#whenStopped((view) => redoLatest(view, leave));

  rewind: Method<"rewind"> = (point, choice) =>
    this.#whenStopped(async ({ id }) => {
      const outcome = await (await this.thread.service()).rewind(id, point, choice);
      this.hasFreshOutcome &&= !choice.conversation;
      // The message returns to the prompt, to be sent again with what it had.
      const commands = choice.conversation && !point.isEnd ? commandsIn(point.text) : [];
      this.#ran.unshift(...commands.filter((command) => !this.#ran.includes(command)));
      return outcome;
    });

  runCommand: Method<"runCommand"> = (command, { isShared, signal, onOutput }) => {
    const run = async () => {
      if (isShared && this.#ran.length >= MAX_SHARED_COMMANDS)
        throw new UsageError(
          `${MAX_SHARED_COMMANDS} commands wait for the lead. Send a message, or begin this one with !!.`,
        );
      const options = {
        flags: this.thread.flags.standing,
        signal: AbortSignal.any([signal, this.#ending.signal]),
        onOutput,
      };
      const { thread } = this;
      const ran = await (await thread.service()).runCommand(command, options);
      if (isShared && thread === this.thread) this.#ran.push(ran.forModel);
      this.onChange?.();
      return ran;
    };
    const running = run();
    this.#shell = running.catch(() => {});
    return running;
  };

  list = async () => (await this.#serviceIn(this.#cwd).conversations()).list();
  rewindPoints = () =>
    this.#inTurn(async ({ view }) => (view ? (await this.thread.service()).rewindPoints(view.id) : []));
  callables = () => this.#lately("callables", async (flags) => (await this.thread.service()).callables(flags));
  models = () => this.#lately("models", async (flags) => (await this.thread.service()).models(flags));

  async agents() {
    const { cwd, flags } = this.thread;
    return [...new Set((await loadSettings({ cwd, flags: flags.standing, env: process.env })).agents.values())];
  }

  async findPaths(query: string) {
    const service = await this.thread.service();
    return (await service.findPaths(query)).map((path) => ({ path, mention: service.mentionOf(path) }));
  }

  /** Whether there was work to suspend. */
  suspend(why?: Interruption): boolean {
    const { live } = this.thread;
    live?.suspend(why);
    return live !== undefined;
  }

  /** Resolves once nothing of it runs, to lines on what that has cut short. */
  async end(): Promise<string[]> {
    this.#ending.abort();
    await Promise.all([this.#latest, this.#shell]);
    return [...this.#unsent, ...(await this.#leave())];
  }

  async #leave(): Promise<string[]> {
    await this.thread.stop();
    const commands = await this.#keeper.release();
    return commands.map((command) => `Stopped what the lead had left running: ${quoteCommand(command)}`);
  }

  /** One thing at a time, so that two quick messages cannot start two runs. */
  #inTurn<Result>(work: (thread: Thread) => Promise<Result>): Promise<Result> {
    const done = this.#latest.then(() => work(this.thread)).finally(() => this.onChange?.());
    this.#latest = done.catch(() => {});
    return done;
  }

  #whenStopped<Result>(work: (view: NonNullable<Thread["view"]>) => Promise<Result>): Promise<Result> {
    return this.#inTurn(async (thread) => {
      await thread.stop();
      return thread.runs.withView(thread.id, work);
    });
  }

  #lately<Found>(name: string, find: (flags: Flags) => Promise<Found>): Promise<Found> {
    const known = this.#lookups.get(name);
    if (known && performance.now() - known.at < FRESH_MS) return known.found as Promise<Found>;
    const found = find(this.thread.flags.standing);
    this.#lookups.set(name, { at: performance.now(), found });
    return found;
  }

  #warn = (message: string) => (this.onWarning ?? warn)(message);

  #serviceIn(cwd: string): Runs {
    return new Runs({ cwd, flags: this.#given, warn: (message) => this.#warn(message), keeper: this.#keeper });
  }
}
