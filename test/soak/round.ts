import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { only, parseLines } from "../support/journal.ts";
import { API_NAMES, startModel } from "../support/model.ts";
import { Deck } from "./faults/deck.ts";
import { Saboteur } from "./faults/saboteur.ts";
import { Findings } from "./findings.ts";
import { LocalHost } from "./hosts/local.ts";
import { PoolHost } from "./hosts/pool.ts";
import { excuseFor } from "./load.ts";
import { Person } from "./person.ts";
import { Site } from "./site.ts";
import { missingSpans, startReceiver } from "./spans.ts";
import { StartCopy } from "./start-copy.ts";
import { until } from "./until.ts";

const SETTINGS = {
  limits: { turns: 1000, agents: 1000 },
  timeouts: { heartbeat: "1s", modelSilence: "500ms", modelProgress: "2s" },
  // A parent that waits gives no reply, so all its restarts are in a row.
  retry: { baseDelay: "5ms", maxDelay: "1s", restarts: 100 },
};
const HANG_MINUTES = 3;
const UNWIND_MS = 15_000;

/** One run, from its start through each resume to its answer, and what was seen of it from outside. */
export class Round {
  #findings = new Findings();
  #hang = new AbortController();
  #patience = setTimeout(() => this.#hang.abort(), HANG_MINUTES * 60_000);
  /** Each request's place, and the fault that it was dealt. */
  #requests = [];
  #events = [];
  #plan;
  #compileCache;
  #stop;
  #site;
  #deck;
  #crew;
  #saboteur;
  #person;
  #host;

  constructor(plan, { servers, compileCache, stop }) {
    this.#compileCache = compileCache;
    this.#plan = plan;
    this.#stop = AbortSignal.any([stop, this.#hang.signal]);
    this.#site = new Site(this.#stop);
    this.#deck = new Deck(`${plan.seed} ${plan.kind}`);
    const parts = { plan, site: this.#site, deck: this.#deck, findings: this.#findings, stop: this.#stop };
    this.#crew = new plan.Crew(parts);
    this.#host = plan.isInPool ? new PoolHost(parts, this.#crew, servers) : new LocalHost(parts, this.#crew);
    this.#saboteur = new Saboteur(parts, [...this.#crew.targets, ...this.#host.targets], this.#host);
    if (plan.hasPerson) this.#person = new Person(parts, (fault) => this.#saboteur.killSupervisor(fault));
  }

  async play() {
    const [site, findings, began] = [this.#site, this.#findings, performance.now()];
    const api = this.#deck.pick(API_NAMES);
    const [model, receiver] = await Promise.all([
      startModel((request) => this.#reply(request), { api }),
      startReceiver(),
    ]);
    Object.assign(site.env, receiver.env);
    const stopped = new Promise((resolve) => this.#stop.addEventListener("abort", resolve));
    const judged = this.#runAndJudge(model, receiver).catch((error) => {
      if (!this.#stop.aborted) findings.add("lost steps", `the run could not be judged: ${error.stack}`);
    });
    await Promise.race([judged, stopped]);
    findings.add("lost steps", this.#hang.signal.aborted && `nothing asked the model for ${HANG_MINUTES} minutes`);
    findings.close();
    const excuse = findings.all.length > 0 && excuseFor(this.#events, this.#saboteur.unprovoked);
    if (excuse) findings.setAside(excuse);
    const isKept = findings.all.length > 0 || Boolean(excuse);
    if (isKept) this.#keepEvidence();
    const isCutShort = this.#stop.aborted;
    const landed = excuse || isCutShort ? [] : [...this.#deck.landed];

    clearTimeout(this.#patience);
    this.#hang.abort(); // Nothing more may be started.
    await site.kill();
    await Promise.race([judged, sleep(UNWIND_MS, undefined, { ref: false })]);
    await Promise.all([model.close(), receiver.close()]);
    // Not `rmSync`: this process is the model of other runs, whose clocks would run out.
    if (!isKept) await rm(site.folder, { recursive: true });
    findings.tally({
      runs: 1,
      "runs as an ordinary user": this.#plan.isOrdinary || process.getuid() !== 0,
      "runs that were kept alive": this.#plan.isKeptAlive,
      "runs that were set aside for load": Boolean(excuse),
      "clocks that ran out by themselves": this.#saboteur.unprovoked.length,
      requests: model.requests.length,
      spans: receiver.spans.size,
    });
    return { findings, landed, isCutShort, seconds: (performance.now() - began) / 1000, folder: isKept && site.folder };
  }

  async #runAndJudge(model, receiver) {
    const [site, crew, findings] = [this.#site, this.#crew, this.#findings];
    const settings = { ...model.settings, ...SETTINGS };
    site.put("../settings.json", JSON.stringify({ ...settings, ...crew.prepare(model) }));
    await this.#host.prepare?.(settings);
    const start = new StartCopy(site.project, join(site.folder, "start"));
    if (this.#plan.isOrdinary) site.giveToOrdinaryUser(this.#compileCache);

    await this.#host.run([...crew.command, "--config", "../settings.json"], async (program) => {
      program.onEvent((event) => this.#events.push(event));
      const [exit] = await Promise.all([this.#saboteur.follow(program), this.#person?.attend(program)]);
      return exit;
    });
    this.#stop.throwIfAborted();
    const requests = model.requests.filter((request) => crew.hasSpan(request)).length;
    const evidence = { events: this.#events, seen: crew.spansSeen(), requests };
    const missing = () => missingSpans(receiver.spans, evidence);
    await until(() => missing().length === 0, this.#host.spansLateMs);
    findings.add("missing spans", ...missing());
    await this.#host.close?.();

    const events = parseLines(await findings.outputOf(site.brood("events"), "brood events", "lost steps"));
    this.#events = events;
    const isInFiles = await crew.bringHome();
    if (isInFiles) {
      const diff = await findings.outputOf(site.brood("diff"), "brood diff", "wrong diffs");
      findings.add("wrong diffs", ...start.faultsOf(diff, (copy) => crew.addSaves?.(copy)));
      findings.tally({ "files in diffs": diff.match(/^diff --git /gm)?.length ?? 0 });
    }
    await crew.judge(events);
    this.#person?.judge(events);
    findings.add("lost steps", ...model.refusals.map((why) => `a request was malformed: ${why}`));
    findings.add("orphans", ...site.processes().map(({ pid, command }) => `${pid} ${command}, at the very end`));
    findings.tally({
      "resumes that a watchdog made": events.filter(({ keepAlive }) => keepAlive?.isAutomatic && !keepAlive.inPool)
        .length,
      approvals: only(events, "request.opened").length,
    });
  }

  #reply(request) {
    this.#patience.refresh();
    if (request.tools.length === 0) return "A summary.";
    const place = this.#crew.hear(request);
    this.#person?.hear(place);
    const { reply, fault } = this.#saboteur.meddle(place, (how) => this.#crew.reply(place, how));
    this.#requests.push({ time: new Date(), ...place, fault });
    return reply;
  }

  /** A pool's journal goes with its database, and a run that hung has none but what it printed. */
  #keepEvidence() {
    const keep = (name, items) =>
      this.#site.put(`../evidence/${name}.jsonl`, items.map((item) => `${JSON.stringify(item)}\n`).join(""));
    keep("findings", [{ again: this.#plan.again }, ...this.#findings.all]);
    keep("events", this.#events);
    keep("requests", this.#requests);
    keep("processes", this.#site.processes());
    if (this.#host.machines) keep("machines", this.#host.machines.outputs());
  }
}
