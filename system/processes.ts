import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

// A pid alone proves nothing: it may have been reused. A process is Brood's only if it has a recorded start time
// or carries one of the run's marks, or shares a process group with one that does.

const GRACE_MS = 1000;
const KILL_WAIT_MS = 2000;
const POLL_MS = 10;
const LIMIT_MARK = /^Max file locks +(\d{18}) /m;

let boot: string | undefined;

export interface KnownProcess {
  pid: number;
  /** The boot and the clock tick in which it started. */
  since: string;
}

export interface Ownership {
  /** The start of an entry in the environment: see `marksOf`. */
  mark?: string;
  /** The start of its limit on file locks: see `limitMarkOf`. */
  limitMark?: string;
  known: Iterable<KnownProcess>;
  /** A process that carries the mark and is to be left alone. The caller always is. */
  spare?: number;
}

/** The run is in the variable's name, so that a run started by another run's agent carries both marks. */
export const markVariable = (run: string) => `BROOD_MARK_${run}`;

/** Matches what one worker started or, with none named, all that a run did. */
export const marksOf = (run: string, worker?: string) => ({
  mark: `${markVariable(run)}=${worker === undefined ? "" : `${worker}\0`}`,
  limitMark: limitMarkOf(run, worker),
});

/**
 * A daemon may overwrite its environment to set its title, or clear it, or hide it. It keeps its resource limits, which
 * anyone may read, and Linux does not enforce the one on file locks. So that limit is a command's second mark: twelve
 * digits for the run and six for the worker, from their hexadecimal names.
 */
export function limitMarkOf(run: string, worker?: string): string {
  const digits = (name: string, count: number) =>
    (Number.parseInt(name, 16) % (9 * 10 ** (count - 1))) + 10 ** (count - 1);
  return `${digits(run, 12)}${worker === undefined ? "" : digits(worker, 6)}`;
}

/** Tells this start of the machine from any other. Empty without `/proc`. */
export function bootId(): string {
  boot ??= readProc("sys/kernel/random/boot_id").slice(0, 8);
  return boot;
}

export const hasProcessTable = () => process.platform === "linux";

export function identify(pid: number): KnownProcess | undefined {
  const entry = inspect(pid);
  return entry && { pid, since: entry.since };
}

export function membersOf(group: number): KnownProcess[] {
  return processTable().flatMap((entry) => (entry.group === group ? [{ pid: entry.pid, since: entry.since }] : []));
}

/** Asks, waits a moment, kills. Looks again each time, because a process may start another as it goes. */
export async function endProcesses({ known, ...marks }: Ownership): Promise<void> {
  const ours = new Set(Array.from(known, keyOf));
  const asked = new Set<string>();
  for (let waited = 0; waited < GRACE_MS + KILL_WAIT_MS; waited += POLL_MS) {
    const living = findOurs(ours, marks);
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

function findOurs(ours: Set<string>, { mark, limitMark, spare }: Omit<Ownership, "known">): Entry[] {
  const others = processTable().filter(({ pid }) => pid !== process.pid && pid !== spare);
  const isOurs = (entry: Entry) =>
    ours.has(keyOf(entry)) ||
    (mark !== undefined && `\0${readProc(`${entry.pid}/environ`)}`.includes(`\0${mark}`)) ||
    (limitMark !== undefined && LIMIT_MARK.exec(readProc(`${entry.pid}/limits`))?.[1]?.startsWith(limitMark));
  const groups = new Set(others.filter(isOurs).map(({ group }) => group));
  return others.filter(({ group }) => groups.has(group));
}

/** Empty where there is no `/proc`. There a command's group is ended by its worker alone. */
function processTable(): Entry[] {
  if (!hasProcessTable()) return [];
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && inspect(Number(name))) || []);
}

function inspect(pid: number): Entry | undefined {
  const stat = readProc(`${pid}/stat`);
  // The command's name, in brackets, may hold spaces. The numbered fields of proc_pid_stat(5) go on from 3 after it.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z") return undefined;
  return { pid, group: Number(fields[5 - 3]), since: `${bootId()}:${fields[22 - 3]}` };
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return ""; // It has ended, or is another user's.
  }
}
