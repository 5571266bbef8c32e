import { setTimeout as sleep } from "node:timers/promises";
import { procTable } from "./proc-table.ts";
import type { ProcessEntry, ProcessTable } from "./process-table.ts";
import { psTable } from "./ps-table.ts";

// A pid alone proves nothing: it may have been reused. A process is Brood's only if it has a recorded start time
// or carries one of the run's marks, or shares a process group with one that does.

const GRACE_MS = 1000;
const KILL_WAIT_MS = 2000;
const POLL_MS = 10;

/** The variable lets tests run macOS's table on Linux. Workers inherit it. */
export const processTable: ProcessTable =
  process.platform === "linux" && process.env.BROOD_TEST_PROCESS_TABLE !== "ps" ? procTable : psTable;

export interface KnownProcess {
  pid: number;
  /** When it started, as the process table puts it. */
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

/** Tells this start of the machine from any other. Empty if that is not known. */
export const bootId = () => processTable.readBootId();

/** For the record of a new process. If the table cannot be read there is none, and its marks must find it. */
export function identify(pid: number): KnownProcess | undefined {
  try {
    const entry = processTable.inspect(pid);
    return entry && { pid, since: entry.since };
  } catch {
    return undefined;
  }
}

/** As `identify`, for a whole group. */
export function membersOf(group: number): KnownProcess[] {
  try {
    return processTable
      .read()
      .entries.flatMap(({ pid, since, ...entry }) => (entry.group === group ? [{ pid, since }] : []));
  } catch {
    return [];
  }
}

/** Those that `endProcesses` would end. If the table cannot be read, it is taken that the known ones live. */
export function findProcesses({ known, ...marks }: Ownership & { known: KnownProcess[] }): KnownProcess[] {
  try {
    return findOurs(new Set(known.map(keyOf)), marks);
  } catch {
    return known;
  }
}

/**
 * Asks, waits a moment, kills. Looks again each time, because a process may start another as it goes.
 * Rejects if the table cannot be read: the caller must not go on as if they were gone.
 */
export async function endProcesses({ known, ...marks }: Ownership): Promise<void> {
  const ours = new Set(Array.from(known, keyOf));
  const asked = new Set<string>();
  for (let waited = 0; waited < GRACE_MS + KILL_WAIT_MS; ) {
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
    waited += await waitForNextLook(living);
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

const keyOf = ({ pid, since }: KnownProcess) => `${pid} ${since}`;

function findOurs(ours: Set<string>, { spare, ...marks }: Omit<Ownership, "known">): ProcessEntry[] {
  const { entries, findMarked } = processTable.read(marks);
  const others = entries.filter(({ pid }) => pid !== process.pid && pid !== spare);
  const groups = new Set(others.filter((entry) => ours.has(keyOf(entry))).map(({ group }) => group));
  for (const { group } of findMarked(others.filter(({ group }) => !groups.has(group)))) groups.add(group);
  return others.filter(({ group }) => groups.has(group));
}

/** Returns how long it waited. Where a look is costly, the next comes early only once all of these are gone. */
async function waitForNextLook(living: KnownProcess[]): Promise<number> {
  let waited = 0;
  do waited += await sleep(POLL_MS, POLL_MS);
  while (waited < processTable.pollMs && living.some(({ pid }) => signal(pid, 0)));
  return waited;
}

/** False also once another process has its pid. */
export const isAlive = ({ pid, since }: KnownProcess) => identify(pid)?.since === since;
