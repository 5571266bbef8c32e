import { FAULTS } from "./faults.ts";
import { Lookout } from "./lookout.ts";
import { lingererIn, reach } from "./moments.ts";
import { PoolStrikes } from "./pool-strikes.ts";

const SHARE_OF_REQUESTS = 0.75;
const SHARE_OF_LINGERERS = 0.4;
/** More in a row would rightly spend an agent's retries. */
const MAX_FAULTS_A_TURN = 2;

const endsStart = ({ hits }) => ["supervisor", "workflow", "machine", "pool work"].includes(hits);

/** Deals faults to one run until its goal has landed. */
export class Saboteur {
  /** The clocks that ran out with no fault of the soak's. */
  unprovoked = [];
  #faultsByTurn = new Map();
  #lookout = new Lookout([], []);
  #deck;
  #goal;
  #site;
  #stop;
  #targets;
  #pool;

  /** `targets` are what this run has or is, for the `needs` of a fault. */
  constructor({ plan, deck, site, stop }, targets, host) {
    this.#deck = deck;
    this.#goal = plan.goal;
    this.#site = site;
    this.#stop = stop;
    this.#targets = targets;
    if (plan.isInPool) this.#pool = new PoolStrikes(site, host);
  }

  /** Follows one start to its end. Resolves to its exit, with the fault that ended it if one did. */
  async follow(program) {
    const lookout = new Lookout(this.#deck.landed, this.unprovoked);
    this.#lookout = lookout;
    program.onEvent((event) => lookout.note(event));
    const exit = await program.exited;
    lookout.isOver = true;
    await this.#pool?.underWay;
    const killedBy = exit.wasStopped ? lookout.killedBy : undefined;
    if (killedBy) this.#deck.landed.push(killedBy);
    const isHit = lookout.awaited.some(({ kind }) => FAULTS[kind].hits === "worker");
    // A worker may also have been frozen just as its agent left it, and then nothing is awaited.
    return { ...exit, killedBy, hasStruckWorker: isHit || this.#site.processes().some(({ isStopped }) => isStopped) };
  }

  /** The reply to one request, which `replyWith` makes, and the fault that it is dealt. */
  meddle(place, replyWith) {
    const { agent, turn, spots = [] } = place;
    const earlier = this.#faultsByTurn.get(`${agent} ${turn}`) ?? 0;
    const isDue = earlier < MAX_FAULTS_A_TURN && this.#deck.chance() < SHARE_OF_REQUESTS;
    const isOver = this.#deck.landed.length >= this.#goal;
    if (!isDue || isOver || this.#lookout.killedBy) return { reply: replyWith({ isOver }) };

    const kind = this.#deck.draw((kind) => this.#fits(FAULTS[kind], place, earlier));
    this.#faultsByTurn.set(`${agent} ${turn}`, earlier + 1);
    const { spoil, spot, at } = FAULTS[kind];
    if (spoil) {
      this.#lookout.awaited.push({ kind, agent });
      return { reply: spoil(replyWith({})), fault: kind };
    }
    const lingers = spot ?? (!at && this.#deck.chance() < SHARE_OF_LINGERERS ? this.#deck.pick(spots) : undefined);
    this.#strikeSoon(kind, place, lingers).catch((error) => {
      if (!this.#stop.aborted) throw error;
    });
    return { reply: replyWith({ lingers }), fault: kind };
  }

  /** Of a local run. Returns whether there was one to kill. */
  killSupervisor(kind, lookout = this.#lookout) {
    const { signal = "SIGKILL", withWorkers } = FAULTS[kind] ?? {};
    const workers = withWorkers ? Array.from(lookout.workers.values(), ({ pid }) => pid) : [];
    // Stopped first, so that none has time to tidy up after another.
    const signals = withWorkers ? ["SIGSTOP", signal] : [signal];
    return this.#endStart(kind, lookout, [lookout.supervisors.get(undefined), ...workers], signals);
  }

  #fits(fault, { agent, turn, leadsTo, spots = [], isNearEnd, isTooShort = turn === 0 }, earlier) {
    const { cause, needs = [], at = leadsTo, spot } = fault;
    if (!needs.every((need) => this.#targets.includes(need))) return false;
    if (at !== leadsTo || (spot && !spots.includes(spot))) return false;
    if (endsStart(fault)) return !isNearEnd && (this.#pool?.isReady(this.#lookout) ?? true);
    const fitsCause = {
      // A task alone cannot be compacted.
      overflow: !isTooShort,
      // A second stall in a row is waited for twice as long.
      stall: earlier === 0,
      // Only this is sure to suspend the run. Any other may fail its agent, if the model answers another meanwhile.
      quota: !agent.includes(".") && earlier === 0,
    };
    return fitsCause[cause] ?? true;
  }

  /** Where the agent lingers, or at any moment of its step. Then it may hit another, such as a waiting parent. */
  async #strikeSoon(kind, { agent, lingerFile }, lingers) {
    const lookout = this.#lookout;
    const [delay, mayStray] = [this.#deck.chance(), this.#deck.chance() < 0.5];
    const { at, hits, signal = "SIGKILL" } = FAULTS[kind];
    const lingerer = lingers && (await lingererIn(this.#site, lingerFile));
    const hasCome = lingers ? lingerer : await reach(at, delay, this.#site, lookout.news);
    if (!hasCome || lookout.isOver || lookout.killedBy) return;

    if (this.#pool && endsStart({ hits })) return this.#pool.strike(kind, lookout.workers.get(agent)?.slice, lookout);
    if (hits === "supervisor") return this.killSupervisor(kind, lookout);
    if (hits === "workflow") {
      const code = this.#site.processes().find(({ command }) => command.endsWith("workflow-main.js"));
      return this.#endStart(kind, lookout, [code?.pid], [signal]);
    }
    const strays = kind === "worker killed" && !lingers && mayStray;
    const victim = (strays && this.#deck.pick([...lookout.workers.keys()])) || agent;
    const pid = hits === "lingerer" ? lingerer : lookout.workers.get(victim)?.pid;
    if (this.#site.signal([pid], signal)) lookout.awaited.push({ kind, agent: victim });
  }

  #endStart(kind, lookout, pids, signals) {
    if (lookout.isOver || lookout.killedBy || !this.#site.signal(pids, ...signals)) return false;
    lookout.killedBy = kind;
    lookout.struck.add(undefined);
    return true;
  }
}
