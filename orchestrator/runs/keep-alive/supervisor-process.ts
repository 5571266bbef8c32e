import { addAbortListener } from "node:events";
import { existsSync } from "node:fs";
import ms from "ms";
import { describeExitStatus } from "../../../system/child.ts";
import { Countdown } from "../../../system/countdown.ts";
import { exitAfter, pendingStopSignal, STOP_SIGNALS } from "../../../system/stop-signals.ts";
import type { ServiceContext } from "../context.ts";
import { type Detached, handOver } from "../detach.ts";
import type { StartRequest } from "../start-request.ts";
import { type Briefing, MIN_SILENCE_MS } from "./watched.ts";

/** Until it has read its settings. */
const FIRST_SILENCE_MS = 5 * 60_000;
const LOOK_MS = 1000;

export interface Exit {
  /** In words, as in "was killed by SIGKILL". */
  how: string;
  /** The one by which it was told to stop. */
  stopSignal?: string;
  briefing?: Briefing;
}

interface SupervisorProcess {
  started: Promise<Detached>;
  exited: Promise<Exit>;
}

/** A watchdog's child. It is killed if it freezes, and gets the signal that is the reason of `stop`. */
export function spawnSupervisor(
  request: StartRequest,
  { env, store }: ServiceContext,
  stop: AbortSignal,
): SupervisorProcess {
  // In a folder that is gone it would die before it could say what is wrong.
  const cwd = existsSync(process.cwd()) ? process.cwd() : "/";
  const { child, started } = handOver("supervise", request, { env, cwd });
  const forwarding = addAbortListener(stop, () => child.kill(stop.reason));
  let briefing: Briefing | undefined;
  let run: string | undefined;
  let frozen: Omit<Exit, "briefing"> | undefined;

  const unheardSignal = () => (child.pid ? pendingStopSignal(child.pid) : undefined);
  const kill = (silentMs: number) => {
    frozen ??= { how: `was frozen for ${ms(silentMs)}, and was killed`, stopSignal: unheardSignal() };
    child.kill("SIGKILL");
  };
  const countSilence = (limitMs: number) => new Countdown(limitMs, () => kill(limitMs));
  let silence = countSilence(FIRST_SILENCE_MS);
  child.on("message", (said: { briefing?: Briefing; run?: string }) => {
    silence.reset();
    run ??= said.run;
    if (!said.briefing) return;
    briefing = said.briefing;
    silence.stop();
    silence = countSilence(briefing.silenceMs);
  });
  // Whoever stops the run is not kept waiting for the whole limit.
  const looking = setInterval(async () => {
    if (silence.elapsedMs < MIN_SILENCE_MS) return;
    if (stop.aborted || unheardSignal() || (run && (await store.stopOf(run).catch(() => {})))) kill(MIN_SILENCE_MS);
  }, LOOK_MS);

  const exited = new Promise<Exit>((resolve) => {
    child.once("close", (status, signal) => {
      silence.stop();
      clearInterval(looking);
      forwarding[Symbol.dispose]();
      const stopSignal = STOP_SIGNALS.find((name) => name === signal || status === exitAfter(name));
      const how = describeExitStatus(status, signal);
      resolve({ how, stopSignal, ...frozen, briefing });
    });
  });
  return { started, exited };
}
