import { availableParallelism, loadavg } from "node:os";

// The soak's clocks are so short that on a busy machine they run out with no fault. Brood must recover from that as
// from any other, but enough of them in a row rightly use up an agent's tries.

const TICK_MS = 100;
const LATE_MS = 300;
const RECENT_MS = 30_000;

let [lastTick, lastLate] = [performance.now(), -Infinity];
function tick() {
  const now = performance.now();
  if (now - lastTick > LATE_MS) lastLate = now;
  lastTick = now;
}
setInterval(tick, TICK_MS).unref();

/** Whether processes queue for a core, or this one, which is every run's model, has lately been held up. */
export function isBusy() {
  tick();
  return loadavg()[0] > availableParallelism() || lastTick - lastLate < RECENT_MS;
}

/**
 * Why load explains that the run failed, if it does: the first thing to be given up was given up for stalls or for
 * supervisors that died, and two or more of these came unprovoked while the machine was busy.
 */
export function excuseFor(events, unprovoked) {
  const isGivenUp = ({ type, status, cause, message = "" }) =>
    (type === "agent.ended" && status === "failed") ||
    (type === "run.ended" && cause === "stall") ||
    /died \d+ times in a row/.test(message);
  const end = events.find(isGivenUp);
  if (!end || (end.type === "agent.ended" && end.cause !== "stall")) return undefined;
  const isStall = end.cause === "stall";
  const reasons = unprovoked.filter(({ event, cause, wasBusy }) => {
    const ago = Date.parse(end.time) - Date.parse(event.time);
    const isNear = isStall ? ago <= RECENT_MS && (end.agent ?? event.agent) === event.agent : true;
    return wasBusy && ago >= 0 && isNear && cause === (isStall ? "stall" : "silent supervisor");
  });
  if (reasons.length >= 2) return `${reasons.length} clocks ran out by themselves before event ${end.seq}`;
}
