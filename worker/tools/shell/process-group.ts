import { setTimeout as sleep } from "node:timers/promises";
import {
  endProcesses,
  hasProcessTable,
  identify,
  type KnownProcess,
  limitMarkOf,
  markVariable,
  membersOf,
  signal,
} from "../../../system/processes.ts";
import type { CallContext } from "../tool.ts";

const GRACE_MS = 1000;
const POLL_MS = 20;
const FORGET_POLL_MS = 1000;

/** A variable for one command's environment, by which its processes are found after they leave its group. */
export const newMark = () => `BROOD_CALL_${crypto.randomUUID().slice(-12)}`;

/** Node cannot set a limit, so a shell does and then gives way. As a POSIX shell it reads no start-up file. */
export function withLimitMark(line: [string, ...string[]], env: NodeJS.ProcessEnv): [string, ...string[]] {
  const run = env.BROOD_RUN;
  const worker = run && env[markVariable(run)];
  if (!run || !worker || !hasProcessTable()) return line;
  // An exported SHELLOPTS would pass the mode on.
  const script = `ulimit -Sx ${limitMarkOf(run, worker)} 2>/dev/null; set +o posix; exec "$@"`;
  return ["bash", "--posix", "-c", script, "bash", ...line];
}

/** The processes of one command. */
export class ProcessGroup {
  readonly #id: number;
  readonly #mark: string;
  readonly #call: Pick<CallContext, "own">;

  constructor(shell: number, mark: string, call: Pick<CallContext, "own">) {
    this.#id = shell;
    this.#mark = mark;
    this.#call = call;
    // A shell that is gone already matches no process, but may have left one that has to be looked for.
    call.own(identify(shell) ?? { pid: shell, since: "" });
    if (!hasProcessTable()) endAtExit(shell);
  }

  /** Once the shell is gone, it no longer vouches for those that it left in the background. */
  ownSurvivors(): void {
    for (const member of this.#members()) this.#call.own(member);
  }

  async end(): Promise<void> {
    if (hasProcessTable()) return endProcesses({ mark: `${this.#mark}=`, known: this.#members() });
    signal(-this.#id, "SIGTERM");
    for (let waited = 0; signal(-this.#id, 0); waited += POLL_MS) {
      if (waited >= GRACE_MS) return void signal(-this.#id, "SIGKILL");
      await sleep(POLL_MS);
    }
  }

  #members(): KnownProcess[] {
    return signal(-this.#id, 0) ? membersOf(this.#id) : [];
  }
}

const living = new Set<number>();

/** Without `/proc` nobody else can tell that a group is Brood's. One that empties is forgotten: its id may be reused. */
function endAtExit(group: number): void {
  if (living.size === 0) process.on("exit", killLiving);
  living.add(group);
  const watch = setInterval(() => {
    if (signal(-group, 0)) return;
    clearInterval(watch);
    living.delete(group);
    if (living.size === 0) process.off("exit", killLiving);
  }, FORGET_POLL_MS).unref();
}

function killLiving(): void {
  for (const group of living) signal(-group, "SIGKILL");
}
