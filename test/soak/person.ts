import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../../system/processes.ts";
import { only } from "../support/journal.ts";
import { until } from "./until.ts";

const LONGEST_REST_MS = 600;
const LONGEST_PAUSE_MS = 800;
const DEATH_MS = 2000;
const SHARE_OF_PAUSES = 0.4;
const SHARE_OF_CRASHES = 0.2;
/** What a command rightly says when the run has moved on under it. */
const TOO_LATE = /has (already )?ended|is paused/;

const isUnder = (top, agent) => top === undefined || `${agent}.`.startsWith(`${top}.`);

/** Interrupts, pauses and unpauses the agents of one run with the real commands, one at a time. */
export class Person {
  #deck;
  #site;
  #findings;
  #crash;
  /** Those that have begun their steps. An interrupt before that could keep a child from being started. */
  #agents = new Set();
  #notes = 0;
  /** Its pid. */
  #supervisor;
  /** While one may be on record: whom it is for and, once it is known to be, who has made a request since. */
  #pause;

  /** `crash` kills the supervisor. */
  constructor({ deck, site, findings }, crash) {
    this.#deck = deck;
    this.#site = site;
    this.#findings = findings;
    this.#crash = crash;
  }

  /** Each request as the server sees it. One for each agent may have been on its way when the pause came. */
  hear({ agent, turn }) {
    if (turn > 1) this.#agents.add(agent);
    const { top, asked } = this.#pause ?? {};
    if (!asked || !isUnder(top, agent)) return;
    if (asked.has(agent))
      this.#findings.add("broken pauses", `the server got a second request from ${agent} in a pause`);
    asked.add(agent);
  }

  /** Steps in for as long as this supervisor lives. A pause that it dies in is lifted under the next. */
  async attend(program) {
    let isLive = true;
    const begun = new Promise((resolve) => program.onEvent(({ type, pid }) => type === "run.started" && resolve(pid)));
    this.#supervisor = await Promise.race([begun, program.exited.then(() => (isLive = false))]);
    while (isLive) {
      await sleep(this.#deck.chance() * (this.#pause ? LONGEST_PAUSE_MS : LONGEST_REST_MS));
      if (!isLive) return;
      if (this.#pause) await this.#unpause(program);
      else await this.#stepIn(program);
    }
  }

  async #stepIn(program) {
    const agent = this.#deck.pick([...this.#agents]);
    if (!agent) return;
    if (this.#deck.chance() >= SHARE_OF_PAUSES) {
      const text = this.#deck.chance() < 0.5 ? [`<note ${++this.#notes}>`] : [];
      return void (await this.#give(program, "interrupt", agent, ...text));
    }
    const top = this.#deck.chance() < 0.25 ? undefined : agent;
    this.#pause = { top };
    if (!(await this.#give(program, "pause", ...(top ? [top] : [])))) return;
    this.#pause.asked = new Set();
    if (this.#deck.chance() >= SHARE_OF_CRASHES) return;
    await sleep(this.#deck.chance() * LONGEST_PAUSE_MS);
    if (this.#crash("supervisor killed in a pause")) await program.exited;
  }

  async #unpause(program) {
    const { top } = this.#pause;
    this.#pause.asked = undefined;
    const isDone = await this.#give(program, "unpause", ...(top ? [top] : []));
    if (isDone !== undefined) this.#pause = undefined;
  }

  /** Resolves to whether it was taken, or to undefined if its supervisor died under it. */
  async #give(program, command, ...args) {
    const { status, stderr } = await this.#site.brood(command, "last", ...args).exited;
    if (status === 0 || TOO_LATE.test(stderr)) return status === 0;
    // A run that is kept alive shows that only with its next start, which may take longer.
    const hasDied = await Promise.race([program.exited, until(() => !signal(this.#supervisor, 0), DEATH_MS)]);
    if (!hasDied) this.#findings.add("broken pauses", `brood ${command} failed under a live supervisor: ${stderr}`);
  }

  judge(events) {
    let pauses = [];
    for (const { type, agent, seq } of events) {
      if (type === "paused") pauses.push(agent);
      if (type === "unpaused") pauses = pauses.filter((top) => top !== agent);
      if (type === "model.started" && pauses.some((top) => isUnder(top, agent)))
        this.#findings.add("broken pauses", `${agent} began a request in a pause, at event ${seq}`);
    }
    const count = (type) => only(events, type).length;
    this.#findings.tally({ interrupts: count("agent.interrupted"), pauses: count("paused") });
  }
}
