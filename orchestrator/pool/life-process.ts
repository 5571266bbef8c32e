import { spawn } from "node:child_process";
import type { Cancellation } from "../../state/keep-alive.ts";
import { describeExitStatus, nodeCommand } from "../../system/child.ts";
import { Countdown } from "../../system/countdown.ts";
import type { PoolSettings } from "../settings/pool.ts";
import type { MachineClaim } from "./claims.ts";

const STDERR_CHARACTERS = 2000;
/** A supervisor gives up by itself after one lease. One that is silent for this much longer is frozen. */
const FROZEN_MS = 5000;
const HAND_OVER_MS = 30_000;

/** What a machine tells the process that it has started for a run. */
export interface Life {
  settings: PoolSettings;
  key: string;
  folder: string;
  /** The machine's own `--config`. */
  config?: string;
  /** Without one, the run is over, and only its spans and notices are still to be sent. */
  claim?: MachineClaim;
  /** In place of a start: why the run gets none. */
  giveUp?: Cancellation;
}

/** An empty one says that it lives. */
export type LifeReport = { refusal?: string; warning?: string; hasStarted?: true; isCutOff?: true };

/** `death` is absent after an exit in good order. `isCutOff`: the database failed it before it had begun. */
export type LifeEnd = Pick<LifeReport, "refusal" | "isCutOff"> & { death?: string };

export const HAND_OVER = "hand over";

/** Resolves once the process has exited. */
export function runLifeProcess(
  life: Life,
  { env, signal, onReport }: { env: NodeJS.ProcessEnv; signal: AbortSignal; onReport(report: LifeReport): void },
): Promise<LifeEnd> {
  const [node = "", ...args] = nodeCommand("brood.js");
  // Ctrl-C at the machine's terminal is for the machine, which passes it on as a hand-over.
  const child = spawn(node, [...args, "pool", "supervise"], {
    cwd: life.folder,
    env,
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let stderr = "";
  const said: LifeReport = {};
  const kill = () => child.kill("SIGKILL");
  const silence = new Countdown((life.claim ?? life.settings).leaseMs + FROZEN_MS, kill);
  let grace: Countdown | undefined;
  const handOver = () => {
    child.send(HAND_OVER, () => {});
    grace = new Countdown(HAND_OVER_MS, kill);
  };

  child.stderr?.setEncoding("utf8").on("data", (text) => {
    stderr = (stderr + text).slice(-STDERR_CHARACTERS);
  });
  child.on("message", (report: LifeReport) => {
    silence.reset();
    Object.assign(said, report);
    onReport(report);
  });
  child.send(life, () => {}); // If that fails, its end says more.
  if (signal.aborted) handOver();
  signal.addEventListener("abort", handOver);

  return new Promise<LifeEnd>((resolve) => {
    child.on("error", (error) => resolve({ refusal: `The supervisor could not be started (${error.message}).` }));
    child.on("exit", (status, killedBy) => {
      const how = describeExitStatus(status, killedBy);
      resolve({ ...said, death: status === 0 ? undefined : [how, stderr.trim()].filter(Boolean).join(": ") });
    });
  }).finally(() => {
    silence.stop();
    grace?.stop();
    signal.removeEventListener("abort", handOver);
    child.stderr?.destroy();
  });
}
