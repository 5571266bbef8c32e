import { once } from "node:events";
import { watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../../system/processes.ts";
import { processesWith } from "../support/program.ts";
import { FAULTS } from "./deck.ts";

const SHARE_OF_REQUESTS = 0.6;
/** More in a row would rightly spend an agent's retries. */
const MAX_FAULTS_A_TURN = 2;
const LATEST_STRIKE_MS = 40;
const COMMAND_START_MS = 4000;
const LATEST_GIT_STRIKE_MS = 400;
const MOMENT_MS = 10_000;

/** Deals faults to one run until `goal` have landed. It learns of processes from that run's own output alone. */
export class Saboteur {
  #deck;
  #goal;
  #mark;
  #project;
  #isKeptAlive;
  #faultsByTurn = new Map();
  /** Of the current supervisor: its pid, each agent's worker, and the faults that it has yet to report. */
  #live = { workers: new Map(), awaited: [] };

  constructor(deck, goal, mark, project, isKeptAlive) {
    this.#isKeptAlive = isKeptAlive;
    this.#project = project;
    this.#deck = deck;
    this.#goal = goal;
    this.#mark = mark;
  }

  /** Follows one supervisor to its end. Resolves to its exit, with the fault that killed it if one did. */
  async follow(program) {
    const live = { workers: new Map(), awaited: [], news: new EventTarget() };
    this.#live = live;
    program.onEvent((event) => this.#note(live, event));
    const exit = await program.exited;
    live.supervisor = undefined;
    const killedBy = exit.wasStopped ? live.killedBy : undefined;
    if (killedBy) this.#deck.landed.push(killedBy);
    const isHit = live.awaited.some(({ kind }) => kind.startsWith("worker"));
    // A worker may also have been frozen just as its agent left it, and then nothing is awaited.
    return {
      ...exit,
      killedBy,
      hasStruckWorker: isHit || processesWith(this.#mark).some(({ isStopped }) => isStopped),
    };
  }

  /** The reply to one request, which `replyWith` makes. `lingerer` marks its command, should that be the target. */
  meddle({ agent, turn, leadsTo }, replyWith, lingerer) {
    const earlier = this.#faultsByTurn.get(`${agent} ${turn}`) ?? 0;
    const isDue = earlier < MAX_FAULTS_A_TURN && this.#deck.chance() < SHARE_OF_REQUESTS;
    // A task alone cannot be compacted, and a second stall in a row is waited for twice as long.
    const fits = (kind) => {
      const { cause, at = leadsTo, signal: gentle } = FAULTS[kind];
      if (gentle && this.#isKeptAlive) return false;
      // Only the lead's is sure to suspend the run, where a child's may fail that child.
      if (kind === "outage") return this.#isKeptAlive && agent === "1";
      return at === leadsTo && ({ overflow: turn > 0, stall: earlier === 0 }[cause] ?? true);
    };
    const isOver = this.#deck.landed.length >= this.#goal;
    const kind = isDue && !isOver && !this.#live.killedBy && this.#deck.draw(fits);
    if (!kind) return replyWith({ isOver });
    this.#faultsByTurn.set(`${agent} ${turn}`, earlier + 1);
    if (FAULTS[kind].spoil) {
      this.#live.awaited.push({ kind, agent });
      return FAULTS[kind].spoil(replyWith({}));
    }
    const lingers = !leadsTo && this.#deck.chance() < 0.4;
    void this.#strikeSoon(kind, agent, lingers && lingerer);
    return replyWith({ lingers });
  }

  /** Returns whether there was one to kill. */
  killSupervisor(kind) {
    const live = this.#live;
    if (!live.supervisor || live.killedBy) return false;
    const pids = [live.supervisor, ...(kind === "supervisor and workers killed" ? live.workers.values() : [])];
    // Stopped first, so that none has time to tidy up after another.
    if (this.#signal(pids, "SIGSTOP", "SIGKILL")) live.killedBy = kind;
    return live.killedBy !== undefined;
  }

  /** In the middle of the agent's command, or at any moment of its step. Then it may hit another, such as a waiting parent. */
  async #strikeSoon(kind, agent, lingerer) {
    const live = this.#live;
    const [delay, choice] = [this.#deck.chance(), this.#deck.chance()];
    const { at, signal: gentle } = FAULTS[kind];
    // Known ahead, because a merge is over before the process table has been read.
    const isOurs = at && processesWith(this.#mark).some(({ pid }) => pid === live.supervisor);
    if (at && !(await this.#reach(at, delay, live))) return;
    if (!at && !lingerer) await sleep(delay * LATEST_STRIKE_MS);
    for (let waited = 0; lingerer && waited < COMMAND_START_MS && processesWith(lingerer).length === 0; waited += 25) {
      await sleep(25);
    }
    if (!live.supervisor || live.killedBy) return;

    if (at) {
      if (isOurs && signal(live.supervisor, gentle ?? "SIGKILL")) live.killedBy = kind;
      return;
    }
    if (FAULTS[kind].killsSupervisor) return void this.killSupervisor(kind);
    const mayStray = kind === "worker killed" && !lingerer;
    const victim = (mayStray && [...live.workers.keys()][Math.floor(choice * 2 * live.workers.size)]) || agent;
    const isHit = this.#signal([live.workers.get(victim)], kind === "worker frozen" ? "SIGSTOP" : "SIGKILL");
    if (isHit) live.awaited.push({ kind, agent: victim });
  }

  /** Resolves to whether the moment came. In a merge that is when its files are being staged, or put in their places. */
  async #reach(moment, chance, live) {
    if (moment === "git") return sleep(chance * LATEST_GIT_STRIKE_MS, true);
    const late = { signal: AbortSignal.timeout(MOMENT_MS) };
    if (moment === "approval") return once(live.news, "request.opened", late).catch(() => false);
    const folders = chance < 0.3 ? [""] : ["bulk-0", "bulk-1"];
    const watchers = folders.map((folder) => watch(`${this.#project}/${folder}`));
    const renamed = new Promise((resolve) => {
      for (const watcher of watchers) watcher.on("change", (type) => type === "rename" && resolve(true));
    });
    const hasCome = await Promise.race([renamed, sleep(MOMENT_MS, false, { ref: false })]);
    for (const watcher of watchers) watcher.close();
    return hasCome;
  }

  #signal(pids, ...names) {
    const marked = new Set(processesWith(this.#mark).map(({ pid }) => pid));
    const ours = pids.filter((pid) => marked.has(pid));
    for (const name of names) for (const pid of ours) signal(pid, name);
    return ours.includes(pids[0]);
  }

  #note(live, { type, agent, pid, failure }) {
    live.news.dispatchEvent(new Event(type));
    if (type === "run.started") live.supervisor = pid;
    if (type === "run.ended") live.supervisor = undefined;
    if (type === "attempt.started") live.workers.set(agent, pid);
    const index = live.awaited.findIndex((each) => each.agent === agent && FAULTS[each.kind].cause === failure?.cause);
    if (index !== -1) this.#deck.landed.push(live.awaited.splice(index, 1)[0].kind);
    if (type !== "attempt.ended") return;
    live.workers.delete(agent);
    // Another fault came first. A later failure of the same cause must not pass for these.
    live.awaited = live.awaited.filter((each) => each.agent !== agent);
  }
}
