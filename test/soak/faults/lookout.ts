import { isBusy } from "../load.ts";
import { FAULTS } from "./faults.ts";

const isStart = ({ type }) => type === "run.started" || type === "slice.started";
const isEnd = ({ type }) => type === "run.ended" || type === "slice.ended";

/** Reads a run's own output for its processes, and for Brood's report of each fault. Only then has a fault landed. */
export class Lookout {
  news = new EventTarget();
  /** By agent: `{ pid, slice, runtime }`. */
  workers = new Map();
  /** By slice: a pid. A run that has no slices has the one `undefined`. */
  supervisors = new Map();
  /** The faults that are yet to be reported: `{ kind, agent }`, or for a supervisor `{ kind, slice }`. */
  awaited = [];
  /** The fault that is to end this start of a local run. */
  killedBy;
  isOver = false;
  /** By slice: how many supervisors have died since a call finished. */
  deaths = new Map();
  /** The slices whose supervisor a fault of the soak's has hit. */
  struck = new Set();
  #landed;
  #unprovoked;

  constructor(landed, unprovoked) {
    this.#landed = landed;
    this.#unprovoked = unprovoked;
  }

  note(event) {
    const { type, agent, pid, slice, runtime, status } = event;
    this.news.dispatchEvent(new Event(type));
    if (isStart(event)) this.supervisors.set(slice, pid);
    if (isEnd(event)) this.#noteEnd(event);
    if (type === "attempt.started") this.workers.set(agent, { pid, slice, runtime });
    if (type === "tool.ended" && status === "ok") this.deaths.delete(slice);
    if (agent) this.#noteFailure(event);
    if (type !== "attempt.ended") return;
    this.workers.delete(agent);
    // Another fault came first. A later failure of the same cause must not pass for these.
    this.awaited = this.awaited.filter((each) => each.agent !== agent);
  }

  #noteFailure(event) {
    const { agent, failure, tool, status, result } = event;
    const isReport = ({ cause, tool: hit }) =>
      hit ? tool === hit && status === "error" && /SIGKILL|closed/i.test(result) : cause === failure?.cause;
    const fault = this.#take((each) => each.agent === agent && isReport(FAULTS[each.kind]));
    if (fault) this.#landed.push(this.workers.get(agent)?.runtime ? `${fault.kind}, on Pi` : fault.kind);
    else if (["stall", "frozen"].includes(failure?.cause)) this.#noteClock(event, failure.cause);
  }

  #noteEnd(event) {
    const { slice, cause } = event;
    const fault = this.#take((each) => !each.agent && each.slice === slice);
    if (fault && ["crash", "handover"].includes(cause)) this.#landed.push(fault.kind);
    const wasStruck = this.struck.delete(slice);
    // A resume records the end of a supervisor whose start this lookout has not seen.
    if (!this.supervisors.delete(slice) || cause !== "crash") return;
    this.deaths.set(slice, (this.deaths.get(slice) ?? 0) + 1);
    if (!wasStruck) this.#noteClock(event, "silent supervisor");
  }

  #noteClock(event, cause) {
    this.#unprovoked.push({ event, cause, wasBusy: isBusy() });
  }

  #take(isIt) {
    const index = this.awaited.findIndex(isIt);
    return index === -1 ? undefined : this.awaited.splice(index, 1)[0];
  }
}
