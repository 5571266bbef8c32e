import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../../protocol/processes.ts";
import { API_NAMES, startModel } from "../support/model.ts";
import { processesWith, startProgram } from "../support/program.ts";
import { Crew } from "./crew.ts";
import { startReceiver } from "./receiver.ts";
import { Saboteur } from "./saboteur.ts";

const BROOD = [process.execPath, join(import.meta.dirname, "../../dist/brood.js")];
const TIDY_MS = 10_000;
const SETTINGS = {
  limits: { turns: 1000 },
  timeouts: { heartbeat: "1s", modelSilence: "500ms", modelProgress: "2s" },
  // A parent that waits gives no reply, so all its restarts are in a row.
  retry: { baseDelay: "5ms", restarts: 100 },
};

/** One run, from its start through each resume to its answer, and what was seen of it from outside. */
export class Round {
  #folder = mkdtempSync(join(tmpdir(), "brood-soak-"));
  /** In the environment of every process of this run, and of no other. */
  #mark = `SOAK=${this.#folder}`;
  #crew = new Crew(join(this.#folder, "log"));
  #findings = { "lost steps": [], "repeated side effects": [], orphans: [], "missing spans": [] };
  #deck;
  #stop;
  #saboteur;
  #env;

  constructor(deck, goal, stop) {
    this.#deck = deck;
    this.#stop = stop;
    this.#saboteur = new Saboteur(deck, goal, this.#mark);
  }

  async play() {
    const folder = this.#folder;
    const api = API_NAMES[Math.floor(this.#deck.chance() * API_NAMES.length)];
    const [model, receiver] = await Promise.all([
      startModel((request) => this.#reply(request), { api }),
      startReceiver(),
    ]);
    const paths = { HOME: folder, BROOD_HOME: join(folder, "store"), LOG: join(folder, "log") };
    this.#env = { PATH: process.env.PATH, SOAK: folder, ...paths, ...receiver.env };
    mkdirSync(join(folder, ".brood"));
    writeFileSync(join(folder, "settings.json"), JSON.stringify({ ...model.settings, ...SETTINGS }));
    const endAll = () => processesWith(this.#mark).filter(({ pid }) => signal(pid, "SIGKILL"));
    this.#stop.addEventListener("abort", endAll);
    try {
      const starts = await this.#runToItsEnd();
      const steps = this.#crew.written().length;
      const late = await this.#checkSpans(starts, receiver.spans, model.requests.length);
      const { lost, repeated } = this.#crew.verdict();
      this.#findings["lost steps"].push(...lost, ...model.refusals.map((why) => `a request was malformed: ${why}`));
      this.#findings["repeated side effects"].push(...repeated);
      if (Object.values(this.#findings).flat().length === 0) rmSync(folder, { recursive: true });
      else console.error(`This run is kept in ${folder}`);
      const totals = {
        runs: 1,
        steps,
        requests: model.requests.length,
        spans: receiver.spans.size,
        "spans that came only by `brood trace`": late,
      };
      return { findings: this.#findings, totals };
    } finally {
      this.#stop.removeEventListener("abort", endAll);
      endAll();
      await Promise.all([model.close(), receiver.close()]);
    }
  }

  #reply(request) {
    if (request.tools.length === 0) return "A summary.";
    const place = this.#crew.hear(request);
    const lingerer = (turn) => `LEFT_BY=${this.#crew.lingererOf(place.agent, turn)}`;
    if (place.wasInterrupted) this.#countOrphans(lingerer(place.turn), `when ${place.agent} went on`);
    return this.#saboteur.meddle(place, (how) => this.#crew.reply(place, how), lingerer(place.turn + 1));
  }

  /** Resolves to the ids of the spans that each supervisor printed. */
  async #runToItsEnd() {
    const starts = [];
    for (let args = ["run", "1", "--config", "settings.json"]; ; args = ["resume"]) {
      const program = this.#brood(...args, "--json");
      const exit = await this.#saboteur.follow(program);
      this.#stop.throwIfAborted();
      starts.push(program.events().flatMap(({ type, span }) => (type.endsWith(".started") && span) || []));
      // A frozen worker cannot notice that it is alone. Like the commands of dead ones, it is left to the resume.
      if (exit.killedBy === "supervisor killed" && !exit.hasFrozenWorker) {
        for (let waited = 0; waited < TIDY_MS && processesWith(this.#mark).length > 0; waited += 50) await sleep(50);
        this.#countOrphans(this.#mark, "after its supervisor was killed");
      }
      if (exit.killedBy) continue;
      this.#countOrphans(this.#mark, "after the run");
      if (exit.status !== 0) this.#findings["lost steps"].push(`the run did not succeed: ${exit.stderr.slice(-500)}`);
      return starts;
    }
  }

  /** Resolves to the number of spans that had died in a killed supervisor's batch. */
  async #checkSpans(starts, arrived, requests) {
    const expect = (ids, what) => {
      for (const id of new Set(ids)) if (!arrived.has(id)) this.#findings["missing spans"].push(`${id}, ${what}`);
    };
    expect(starts.at(-1), "of a supervisor that was not killed");
    const live = arrived.size;
    if (starts.length > 1) await this.#brood("trace").exited;
    expect(starts.slice(0, -1).flat(), "of a supervisor that was killed");
    expect(
      this.#crew.written().map(({ span }) => span),
      "in which a command ran",
    );
    expect(
      arrived.values().flatMap(({ parent }) => (parent ? [parent] : [])),
      "the parent of another",
    );
    const chats = [...arrived.values()].filter(({ name }) => name.startsWith("chat")).length;
    for (let missing = chats; missing < requests; missing++) this.#findings["missing spans"].push("of a model request");
    return arrived.size - live;
  }

  #countOrphans(mark, when) {
    for (const { pid, command } of processesWith(mark)) this.#findings.orphans.push(`${pid} ${command}, ${when}`);
  }

  #brood(...args) {
    this.#stop.throwIfAborted();
    return startProgram([...BROOD, ...args], { cwd: this.#folder, env: this.#env });
  }
}
