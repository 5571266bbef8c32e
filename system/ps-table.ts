import { procTable } from "./proc-table.ts";
import type { ProcessEntry, ProcessTable } from "./process-table.ts";
import { type Row, runPs } from "./ps.ts";

const MAX_COMPARISONS = 3;
const MAX_SYSCTL_MS = 5000;

let boot: string | undefined;

/** The table of macOS, which has no /proc. */
export const psTable: ProcessTable = {
  pollMs: 200,
  showsLimits: false,

  readBootId() {
    boot ??= process.platform === "darwin" ? readBootSession() : procTable.readBootId();
    return boot;
  },

  inspect: (pid) => (exists(pid) ? runPs([pid], "none").map(entryOf)[0] : undefined),

  read({ mark } = {}) {
    const rows = runPs("all", mark === undefined ? "none" : "arguments and environment");
    return {
      entries: rows.map(entryOf),
      findMarked(among) {
        if (mark === undefined) return [];
        const pids = new Set(among.map(({ pid }) => pid));
        const suspects = rows.filter(({ pid, text }) => pids.has(pid) && hasMark(text, mark));
        const marked = confirmMarked(suspects, mark);
        return among.filter(({ pid }) => marked.has(pid));
      },
    };
  },
};

const entryOf = ({ pid, group, since }: Row): ProcessEntry => ({ pid, group, since });

const hasMark = (text: string, mark: string) => `${text} `.includes(` ${mark.replace("\0", " ")}`);

/**
 * Someone's `grep` for a mark has it among its arguments. The environment is what is left without those, so they are
 * asked for alone. That holds only if the process ran the same program before and after, so it is then read again.
 */
function confirmMarked(suspects: Row[], mark: string): Set<number> {
  const marked = new Set<number>();
  let unsure = suspects;
  for (let round = 0; round < MAX_COMPARISONS && unsure.length > 0; round++) {
    const pids = unsure.map(({ pid }) => pid);
    const [before, bare] = [byPid(unsure), byPid(runPs(pids, "arguments"))];
    unsure = [];
    for (const row of runPs(pids, "arguments and environment")) {
      const [earlier, args] = [before.get(row.pid), bare.get(row.pid)?.text];
      if (row.since !== earlier?.since) continue;
      if (row.text !== earlier.text || args === undefined || !row.text.startsWith(args)) unsure.push(row);
      else if (hasMark(row.text.slice(args.length), mark)) marked.add(row.pid);
    }
  }
  return marked;
}

const byPid = (rows: Row[]) => new Map(rows.map((row) => [row.pid, row]));

/** Saves a `ps`, and holds when that is broken. */
function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

function readBootSession(): string {
  const { status, stdout } = process
    .getBuiltinModule("node:child_process")
    .spawnSync("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"], { encoding: "utf8", timeout: MAX_SYSCTL_MS });
  return (status === 0 && /^[\da-f]{8}/i.exec(stdout)?.[0]) || "";
}
