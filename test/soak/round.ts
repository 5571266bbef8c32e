import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../../system/processes.ts";
import { parseLines } from "../support/journal.ts";
import { API_NAMES, startModel } from "../support/model.ts";
import { asOrdinaryUser, processesWith, startProgram } from "../support/program.ts";
import { Crew } from "./crew.ts";
import { MergingCrew } from "./merging-crew.ts";
import { Person } from "./person.ts";
import { startReceiver } from "./receiver.ts";
import { Saboteur } from "./saboteur.ts";
import { StartCopy } from "./start-copy.ts";
import { SteeredCrew } from "./steered-crew.ts";
import { detached, inForeground, keptAlive } from "./supervisors.ts";

const BROOD = [process.execPath, join(import.meta.dirname, "../../dist/brood.js")];
const FIRST_START = ["run", "1", "--config", "../settings.json"];
const TIDY_MS = 10_000;
const SAVE_EVERY_MS = 700;
const SETTINGS = {
  limits: { turns: 1000 },
  timeouts: { heartbeat: "1s", modelSilence: "500ms", modelProgress: "2s" },
  // A parent that waits gives no reply, so all its restarts are in a row.
  retry: { baseDelay: "5ms", maxDelay: "1s", restarts: 100 },
};

export const KINDS = ["tree", "merging", "steered"];

export const noFindings = () => ({
  "lost steps": [],
  "repeated side effects": [],
  "wrong files": [],
  "wrong diffs": [],
  "wrong jobs": [],
  "broken pauses": [],
  orphans: [],
  "missing spans": [],
});

/** One run, from its start through each resume to its answer, and what was seen of it from outside. */
export class Round {
  #folder = mkdtempSync(join(tmpdir(), "brood-soak-"));
  /** In the environment of every process of this run, and of no other. */
  #mark = `SOAK=${this.#folder}`;
  #project = join(this.#folder, "project");
  #crew;
  #findings = noFindings();
  #approvals = 0;
  #deck;
  #stop;
  #saboteur;
  #person;
  #env;
  #isOrdinary;
  #isKeptAlive;
  #user;

  constructor(deck, goal, stop, { kind, isOrdinary, isKeptAlive }) {
    mkdirSync(join(this.#project, ".brood"), { recursive: true });
    this.#crew =
      kind === "merging"
        ? new MergingCrew(this.#project, join(this.#folder, "store"))
        : new (kind === "steered" ? SteeredCrew : Crew)(join(this.#folder, "log"), this.#project);
    this.#isOrdinary = isOrdinary;
    this.#isKeptAlive = isKeptAlive;
    this.#deck = deck;
    this.#stop = stop;
    this.#saboteur = new Saboteur(deck, goal, this.#mark, this.#project, isKeptAlive);
    const crash = (fault) => this.#saboteur.killSupervisor(fault);
    if (kind === "steered") this.#person = new Person(deck, (...args) => this.#brood(...args), crash);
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
    writeFileSync(
      join(folder, "settings.json"),
      JSON.stringify({ ...model.settings, ...SETTINGS, ...this.#crew.settings }),
    );
    const start = new StartCopy(this.#project, join(folder, "start"));
    this.#user = this.#isOrdinary ? asOrdinaryUser(folder) : {};
    this.#crew.begin?.(this.#user);
    const saving = setInterval(() => this.#crew.save?.(), SAVE_EVERY_MS);
    const endAll = () => processesWith(this.#mark).filter(({ pid }) => signal(pid, "SIGKILL"));
    this.#stop.addEventListener("abort", endAll);
    try {
      const starts = await this.#runToItsEnd();
      const steps = this.#crew.written().length;
      this.#checkSpans(starts, receiver.spans, model.requests.length);
      const diff = await this.#brood("diff").exited;
      this.#findings["wrong diffs"].push(...start.faultsOf(diff, (copy) => this.#crew.addSaves?.(copy)));
      const events = parseLines((await this.#brood("events").exited).stdout);
      const { lost, repeated, wrongFiles = [], wrongJobs = [], merges = 0, ...crew } = this.#crew.verdict(events);
      const person = this.#person?.verdict(events);
      this.#findings["wrong jobs"].push(...wrongJobs);
      this.#findings["broken pauses"].push(...(person?.faults ?? []));
      this.#findings["wrong files"].push(...wrongFiles);
      this.#findings["lost steps"].push(...lost, ...model.refusals.map((why) => `a request was malformed: ${why}`));
      this.#findings["repeated side effects"].push(...repeated);
      if (Object.values(this.#findings).flat().length === 0) rmSync(folder, { recursive: true });
      else console.error(`This run is kept in ${folder}`);
      const totals = {
        runs: 1,
        "runs as an ordinary user": Number(this.#isOrdinary || process.getuid() !== 0),
        "runs that were kept alive": Number(this.#isKeptAlive),
        "resumes that a watchdog made": events.filter(({ keepAlive }) => keepAlive?.isAutomatic).length,
        steps,
        merges,
        "merges that a kill left half made until the resume": this.#crew.halfMade ?? 0,
        "files in diffs": diff.stdout.match(/^diff --git /gm)?.length ?? 0,
        approvals: this.#approvals,
        ...person?.totals,
        ...crew.totals,
        requests: model.requests.length,
        spans: receiver.spans.size,
      };
      return { findings: this.#findings, totals };
    } finally {
      clearInterval(saving);
      this.#stop.removeEventListener("abort", endAll);
      endAll();
      await Promise.all([model.close(), receiver.close()]);
    }
  }

  #reply(request) {
    if (request.tools.length === 0) return "A summary.";
    const place = this.#crew.hear(request);
    this.#person?.hear(place);
    const lingerer = (turn) => `LEFT_BY=${this.#crew.lingererOf(place.agent, turn)}`;
    if (place.wasInterrupted) this.#countOrphans(lingerer(place.turn), `when ${place.agent} went on`);
    return this.#saboteur.meddle(place, (how) => this.#crew.reply(place, how), lingerer(place.turn + 1));
  }

  /** Resolves to the ids of the spans that each supervisor printed. */
  async #runToItsEnd() {
    const starts = [];
    const unanswered = new Set();
    const brood = (...args) => this.#brood(...args);
    const nextStart = this.#isKeptAlive && (await keptAlive(brood, FIRST_START));
    for (let [args, after] = [FIRST_START, 0]; ; args = ["resume"]) {
      const program = nextStart
        ? nextStart()
        : this.#crew.isInteractive
          ? await detached(brood, args, after, unanswered)
          : inForeground(brood, args);
      const [exit] = await Promise.all([this.#saboteur.follow(program), this.#person?.attend(program)]);
      this.#stop.throwIfAborted();
      starts.push(program.events().flatMap(({ type, span }) => (type.endsWith(".started") && span) || []));
      after = program.events().at(-1)?.seq ?? after;
      this.#approvals += program.events().filter(({ type }) => type === "request.opened").length;
      if (exit.isResumed) continue;
      // A worker that was frozen or killed just then cannot tidy up. That is left to the resume.
      if (!nextStart && exit.killedBy && exit.killedBy !== "supervisor and workers killed" && !exit.hasStruckWorker) {
        await this.#letProcessesEnd();
        this.#countOrphans(this.#mark, `after: ${exit.killedBy}`);
      }
      if (!nextStart && exit.killedBy) {
        this.#crew.lookAfter?.(exit.killedBy);
        continue;
      }
      if (this.#crew.isInteractive || nextStart) await this.#letProcessesEnd(); // Its supervisor sends spans after its last event.
      this.#countOrphans(this.#mark, "after the run");
      if (exit.status !== 0) this.#findings["lost steps"].push(`the run did not succeed: ${exit.stderr.slice(-500)}`);
      return starts;
    }
  }

  #checkSpans(starts, arrived, requests) {
    const expect = (ids, what) => {
      for (const id of new Set(ids)) if (!arrived.has(id)) this.#findings["missing spans"].push(`${id}, ${what}`);
    };
    expect(starts.at(-1), "of a supervisor that was not killed");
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
  }

  async #letProcessesEnd() {
    for (let waited = 0; waited < TIDY_MS && processesWith(this.#mark).length > 0; waited += 50) await sleep(50);
  }

  #countOrphans(mark, when) {
    for (const { pid, command } of processesWith(mark)) this.#findings.orphans.push(`${pid} ${command}, ${when}`);
  }

  #brood(...args) {
    this.#stop.throwIfAborted();
    return startProgram([...BROOD, ...args], { cwd: this.#project, env: this.#env, ...this.#user });
  }
}
