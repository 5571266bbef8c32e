import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

// A pid alone proves nothing: it may have been reused. A process is Brood's only if it has a recorded start time
// or carries the run's mark in its environment, or shares a process group with one that does.

const GRACE_MS = 1000;
const KILL_WAIT_MS = 2000;
const POLL_MS = 10;

export interface KnownProcess {
  pid: number;
  /** The boot and the clock tick in which it started. */
  since: string;
}

export interface Ownership {
  /** The start of an entry in the environment: see `markOf`. */
  mark?: string;
  known: Iterable<KnownProcess>;
  /** A process that carries the mark and is to be left alone. The caller always is. */
  spare?: number;
}

/** The run is in the variable's name, so that a run started by another run's agent carries both marks. */
export const markVariable = (run: string) => `BROOD_MARK_${run}`;

/** Matches what one worker started or, with none named, all that a run did. */
export const markOf = (run: string, worker?: string) =>
  `${markVariable(run)}=${worker === undefined ? "" : `${worker}\0`}`;

export const hasProcessTable = () => process.platform === "linux";

export function identify(pid: number): KnownProcess | undefined {
  const entry = inspect(pid);
  return entry && { pid, since: entry.since };
}

export function membersOf(group: number): KnownProcess[] {
  return processTable().flatMap((entry) => (entry.group === group ? [{ pid: entry.pid, since: entry.since }] : []));
}

/** Asks, waits a moment, kills. Looks again each time, because a process may start another as it goes. */
export async function endProcesses({ mark, known, spare }: Ownership): Promise<void> {
  const ours = new Set(Array.from(known, keyOf));
  const asked = new Set<string>();
  for (let waited = 0; waited < GRACE_MS + KILL_WAIT_MS; waited += POLL_MS) {
    const living = findOurs(ours, mark, spare);
    if (living.length === 0) return;
    for (const entry of living) {
      ours.add(keyOf(entry));
      if (waited >= GRACE_MS) signal(entry.pid, "SIGKILL");
      else if (!asked.has(keyOf(entry))) {
        asked.add(keyOf(entry));
        signal(entry.pid, "SIGTERM");
        signal(entry.pid, "SIGCONT"); // A stopped process cannot hear the request.
      }
    }
    await sleep(POLL_MS);
  }
}

/** Returns whether anything was there to be signalled. A negative pid is a group. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

interface Entry extends KnownProcess {
  group: number;
}

const keyOf = ({ pid, since }: KnownProcess) => `${pid} ${since}`;

function findOurs(ours: Set<string>, mark: string | undefined, spare: number | undefined): Entry[] {
  const others = processTable().filter(({ pid }) => pid !== process.pid && pid !== spare);
  const isOurs = (entry: Entry) =>
    ours.has(keyOf(entry)) || (mark !== undefined && `\0${readProc(`${entry.pid}/environ`)}`.includes(`\0${mark}`));
  const groups = new Set(others.filter(isOurs).map(({ group }) => group));
  return others.filter(({ group }) => groups.has(group));
}

/** Empty where there is no `/proc`. There a command's group is ended by its worker alone. */
function processTable(): Entry[] {
  if (!hasProcessTable()) return [];
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && inspect(Number(name))) || []);
}

let boot: string | undefined;

function inspect(pid: number): Entry | undefined {
  const stat = readProc(`${pid}/stat`);
  // The command's name, in brackets, may hold spaces. The numbered fields of proc_pid_stat(5) go on from 3 after it.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z") return undefined;
  boot ??= readProc("sys/kernel/random/boot_id").slice(0, 8);
  return { pid, group: Number(fields[5 - 3]), since: `${boot}:${fields[22 - 3]}` };
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return ""; // It has ended, or is another user's.
  }
}
