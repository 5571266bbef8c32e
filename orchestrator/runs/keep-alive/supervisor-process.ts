import { addAbortListener } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import ms from "ms";
import { Countdown } from "../../../system/countdown.ts";
import { type Detached, handOver } from "../detach.ts";
import type { StartRequest } from "../start-request.ts";
import type { Briefing } from "./watched.ts";

/** Until it has read its settings. */
const FIRST_SILENCE_MS = 5 * 60_000;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface Exit {
  /** In words, as in "was killed by SIGKILL". */
  how: string;
  /** The one by which it was told to stop. */
  stopSignal?: string;
  briefing?: Briefing;
}

export interface SupervisorProcess {
  started: Promise<Detached>;
  exited: Promise<Exit>;
}

/** A watchdog's child. It is killed if it freezes, and gets the signal that is the reason of `stop`. */
export function spawnSupervisor(request: StartRequest, env: NodeJS.ProcessEnv, stop: AbortSignal): SupervisorProcess {
  // In a folder that is gone it would die before it could say what is wrong.
  const cwd = existsSync(process.cwd()) ? process.cwd() : "/";
  const { child, started } = handOver("supervise", request, { env, cwd });
  const forwarding = addAbortListener(stop, () => child.kill(stop.reason));
  let briefing: Briefing | undefined;
  let frozen: string | undefined;

  const countSilence = (limitMs: number) =>
    new Countdown(limitMs, () => {
      frozen = `was frozen for ${ms(limitMs)}, and was killed`;
      child.kill("SIGKILL");
    });
  let silence = countSilence(FIRST_SILENCE_MS);
  child.on("message", (said: { briefing?: Briefing }) => {
    silence.reset();
    if (!said.briefing) return;
    briefing = said.briefing;
    silence.stop();
    silence = countSilence(briefing.silenceMs);
  });

  const exited = new Promise<Exit>((resolve) => {
    child.once("close", (status, signal) => {
      silence.stop();
      forwarding[Symbol.dispose]();
      const stopSignal = STOP_SIGNALS.find((name) => name === signal || status === 128 + constants.signals[name]);
      const how = frozen ?? (signal ? `was killed by ${signal}` : `exited with status ${status}`);
      resolve({ how, stopSignal, briefing });
    });
  });
  return { started, exited };
}
