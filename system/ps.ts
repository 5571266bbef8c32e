import { messageOf } from "./errors.ts";
import type { ProcessEntry } from "./process-table.ts";

const MAX_TRIES = 3;
const MAX_WAIT_MS = 5000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

// All that differs between macOS's ps and procps. To macOS's, `-e` means every process, and procps has no `-E`.
const { PROGRAM, SHOW_ENVIRONMENT } =
  process.platform === "darwin"
    ? { PROGRAM: "/bin/ps", SHOW_ENVIRONMENT: "-E" }
    : { PROGRAM: "ps", SHOW_ENVIRONMENT: "e" };

/** Such as ` 412   412 Ss   Wed Dec  2 09:05:07 2026 sleep 300`. */
const ROW = /^ *(\d+) +(\d+) +(\S+) +\w{3} (\w{3} +\d+ \d\d:\d\d:\d\d \d{4}) *(.*)$/s;

export interface Row extends ProcessEntry {
  /** What `Detail` asked for, with spaces between its parts and nothing to say where the environment begins. */
  text: string;
}

type Detail = "none" | "arguments" | "arguments and environment";

/** Lists these processes, or all. Zombies and the `ps` itself are left out. */
export function runPs(pids: number[] | "all", detail: Detail): Row[] {
  const columns = ["pid", "pgid", "stat", "lstart", ...(detail === "none" ? [] : ["command"])];
  const args = [
    ...(detail === "arguments and environment" ? [SHOW_ENVIRONMENT] : []),
    "-ww",
    // `ps` exits with 1 both when it fails and when it finds nobody. Asked for this process too, it always finds one.
    ...(pids === "all" ? ["-A"] : ["-p", [...new Set([process.pid, ...pids])].join(",")]),
    ...columns.flatMap((column) => ["-o", `${column}=`]),
  ];
  // Ctrl-C, or another process that is ending this one's group, may kill a `ps` that was sound.
  for (let tries = 1; ; tries++) {
    try {
      return runOnce(args).filter(({ pid }) => pids === "all" || pids.includes(pid));
    } catch (error) {
      if (tries === MAX_TRIES) throw new Error(`Processes cannot be listed: ${messageOf(error)}`);
    }
  }
}

function runOnce(args: string[]): Row[] {
  const { pid, error, status, signal, stdout, stderr } = process
    .getBuiltinModule("node:child_process") // Not loaded where there is /proc.
    .spawnSync(PROGRAM, args, {
      // Every process must read the same start time. And this leaves out the run's marks and the user's PS_ settings.
      env: { PATH: process.env.PATH, LC_ALL: "C", TZ: "UTC0" },
      cwd: "/", // The caller's folder may be gone.
      stdio: ["ignore", "pipe", "pipe"],
      encoding: "latin1",
      timeout: MAX_WAIT_MS,
      killSignal: "SIGKILL",
      maxBuffer: MAX_OUTPUT_BYTES,
    });
  if (error) throw error;
  if (status !== 0) throw new Error(`ps ended with ${signal ?? `status ${status}`}. ${stderr.split("\n")[0]}`.trim());
  const rows = stdout.split("\n").flatMap(parseRow);
  if (!rows.some((row) => row.pid === process.pid)) throw new Error("ps left out the process that ran it.");
  return rows.filter((row) => row.pid !== pid);
}

function parseRow(line: string): Row[] {
  const [, pid, group, state, start, text = ""] = ROW.exec(line) ?? [];
  if (!state || state.startsWith("Z")) return [];
  // The time of day needs no boot id beside it. A second is fine enough: to give a pid out again, the system has to
  // go through all the others first.
  return [{ pid: Number(pid), group: Number(group), since: String(Date.parse(`${start} UTC`) / 1000), text }];
}
