import type { CommandEnd } from "../../../protocol/supervision.ts";
import {
  endProcesses,
  identify,
  type KnownProcess,
  limitMarkOf,
  markVariable,
  membersOf,
  processTable,
  signal,
} from "../../../system/processes.ts";
import type { CallContext } from "../tool.ts";

/** A variable for one command's environment, by which its processes are found after they leave its group. */
export const newMark = () => `BROOD_CALL_${crypto.randomUUID().slice(-12)}`;

/** Node cannot set a limit, so a shell does and then gives way. As a POSIX shell it reads no start-up file. */
export function withLimitMark(
  line: [string, ...string[]],
  { mark: run, env }: Pick<CallContext, "mark" | "env">,
): [string, ...string[]] {
  const worker = run && env[markVariable(run)];
  if (!run || !worker || !processTable.showsLimits) return line;
  // An exported SHELLOPTS would pass the mode on.
  const script = `ulimit -Sx ${limitMarkOf(run, worker)} 2>/dev/null; set +o posix; exec "$@"`;
  return ["bash", "--posix", "-c", script, "bash", ...line];
}

/** The processes of one command. */
export class ProcessGroup {
  readonly atStart: CommandEnd["left"];
  readonly #id: number;
  readonly #mark: string;
  readonly #call: Pick<CallContext, "own">;

  constructor(shell: number, mark: string, call: Pick<CallContext, "own">) {
    this.#id = shell;
    this.#mark = mark;
    this.#call = call;
    // A shell that is gone already matches no process, but may have left one that has to be looked for.
    const known = identify(shell) ?? { pid: shell, since: "" };
    call.own(known);
    this.atStart = { known: [known], mark: `${mark}=` };
  }

  /** Once the shell is gone, it no longer vouches for those that it left in the background. */
  ownSurvivors(): CommandEnd["left"] {
    const mark = `${this.#mark}=`;
    const known = [...this.#members(), ...(processTable.findStartedAfter?.(this.#id, mark) ?? [])];
    for (const { pid, since } of new Map(known.map((each) => [each.pid, each])).values())
      this.#call.own({ pid, since });
    return known.length > 0 ? { known, mark } : undefined;
  }

  end(): Promise<void> {
    return endProcesses({ mark: `${this.#mark}=`, known: this.#members() });
  }

  #members(): KnownProcess[] {
    return signal(-this.#id, 0) ? membersOf(this.#id) : [];
  }
}
