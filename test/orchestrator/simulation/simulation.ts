import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { startSupervisor } from "../../../orchestrator/engine/supervisor.ts";
import { takeOver } from "../../../orchestrator/engine/take-over.ts";
import { newSpanId, traceIdFor } from "../../../orchestrator/engine/trace-ids.ts";
import { createRunFolder } from "../../../orchestrator/store/folders.ts";
import { Journal } from "../../../orchestrator/store/journal.ts";
import { RunWriter } from "../../../orchestrator/store/run-writer.ts";
import { COSTLY_TOKENS, outside } from "./outside.ts";
import { inMemoryRuntime } from "./runtime.ts";
import { MODEL_FAULTS } from "./scenario.ts";

const HANG_MS = 20_000;
const PAUSE_MS = 30;

/** One scenario's run, under the real supervisor and with a real journal. */
export class Simulation {
  events = [];
  /** The `seq` at which each transaction ended. A real crash leaves one of these prefixes. */
  commits = [];
  #site;
  #concurrency;
  #faults;
  #run;
  #reader;
  #supervisor;
  #steers = 0;

  constructor(site, { program, concurrency, faults }) {
    this.#site = site;
    this.#concurrency = concurrency;
    this.#faults = structuredClone(faults);
    Object.assign(outside, { programs: new Map([["1", program]]), modelFaults: [], replies: new Map(), effects: [] });
    outside.storedSeq = () => this.events.length;
  }

  /** Starts or resumes the run, and resumes it again for as long as it is suspended. */
  async finish() {
    const mostStarts = this.#faults.length + outside.modelFaults.length + 2;
    const isOver = ({ type, status } = {}) => type === "run.ended" && status !== "suspended";
    for (let start = 0; !isOver(this.events.at(-1)); start++) {
      expect(start, "starts of a run that is always suspended").toBeLessThan(mostStarts);
      await this.#supervise();
    }
  }

  /** Puts the journal and the world back to where a kill of every process after `seq` would have left them. */
  async crashAfter(seq, { events, commits, effects } = this.record()) {
    this.events = events.slice(0, seq);
    this.commits = commits.filter((commit) => commit <= seq);
    outside.effects = effects.filter((effect) => effect.seq <= seq);
    this.#run = createRunFolder(this.#site.store, this.#site.cwd);
    const journal = Journal.create(this.#run);
    await journal.append(this.events);
    journal.close();
  }

  record() {
    return { events: this.events, commits: this.commits, effects: outside.effects };
  }

  async #supervise() {
    const { store, cwd, settings } = this.#site;
    const isNew = !this.#run;
    this.#run ??= createRunFolder(store, cwd);
    const writer = isNew ? RunWriter.create(this.#run) : RunWriter.open(this.#run);
    writer.on("written", () => this.#readJournal());
    if (!isNew) await takeOver(writer);

    const tokens = COSTLY_TOKENS + (isNew ? 0 : writer.state.spent.tokens);
    const runtime = inMemoryRuntime(() => this.#injectIfDue(runtime, writer.state));
    this.#supervisor = await startSupervisor({
      writer,
      settings: { ...settings, limits: { ...settings.limits, concurrency: this.#concurrency, tokens } },
      runtimes: { for: () => runtime, close: async () => {} },
      env: process.env,
      interactive: false,
      serve: async () => () => {},
      started: {
        type: "run.started",
        span: newSpanId(),
        traceId: traceIdFor(),
        pid: process.pid,
        project: cwd,
        cwd,
        plan: isNew ? { kind: "task", task: "1" } : undefined,
        flags: {},
        budget: { tokens, cost: null },
      },
    });
    const person = setInterval(() => this.#unpause(writer.state), PAUSE_MS);
    const ended = await Promise.race([this.#supervisor.outcome, sleep(HANG_MS, undefined, { ref: false })]);
    clearInterval(person);
    this.#reader.close();
    this.#reader = this.#supervisor = undefined;
    expect(ended, `The run hangs after ${JSON.stringify(this.events.slice(-5))}`).toBeDefined();
  }

  /** From the file, so that a writer that says it has written more than it has is found out. */
  #readJournal() {
    this.#reader ??= Journal.open(this.#run, "read");
    this.events.push(...this.#reader.read({ after: this.events.length }));
    this.commits.push(this.events.length);
  }

  #unpause({ ended, isPaused, agents }) {
    if (!ended && (isPaused || agents.values().some((agent) => agent.isPaused)))
      void this.#supervisor.command({ action: "unpause" });
  }

  #injectIfDue(runtime, state) {
    const supervisor = this.#supervisor;
    if (!supervisor || state.ended || !this.#faults[0] || this.#faults[0].gap-- > 0) return;
    const { kind, victim } = this.#faults.shift();
    const pick = (items) => items[victim % items.length];
    if (MODEL_FAULTS.includes(kind)) return outside.modelFaults.push(kind);
    if (kind === "kill" || kind === "freeze") return pick([...runtime.workers])?.[kind]();
    if (kind === "suspend") return supervisor.suspend({ cause: "signal", message: "SIGINT" });

    if (kind === "pauseAll") return supervisor.command({ action: "pause" });

    const agent = pick([...state.agents.values()].filter(({ pendingOutcome }) => !pendingOutcome).reverse())?.id;
    const command =
      kind === "steer" || kind === "followUp"
        ? { action: "steer", text: `<steer ${this.#steers++}>`, followUp: kind === "followUp" }
        : kind === "interruptWith"
          ? { action: "interrupt", text: `<steer ${this.#steers++}>` }
          : { action: kind };
    if (agent) void supervisor.command({ ...command, agent });
  }
}
