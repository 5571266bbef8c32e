import { readdirSync, readFileSync } from "node:fs";
import type { Marks, ProcessEntry, ProcessTable } from "./process-table.ts";

const LIMIT_MARK = /^Max file locks +(\d{18}) /m;

let boot: string | undefined;

/** Linux's table. */
export const procTable: ProcessTable = {
  pollMs: 10,
  showsLimits: true,
  readBootId,
  inspect,
  read: (marks = {}) => ({
    entries: listPids().flatMap((pid) => inspect(pid) ?? []),
    findMarked: (among) => among.filter(({ pid }) => isMarked(pid, marks)),
  }),
  findStartedAfter(first, mark) {
    // Pids count up, and begin again when they run out.
    const last = Number(readProc("loadavg").split(" ").at(-1));
    const newer = listPids().filter((pid) => pid > first || (last < first && pid <= last));
    return newer.flatMap((pid) => (isMarked(pid, { mark }) && inspect(pid)) || []);
  },
};

const listPids = () => readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? Number(name) : []));

function readBootId(): string {
  boot ??= readProc("sys/kernel/random/boot_id").slice(0, 8);
  return boot;
}

function inspect(pid: number): ProcessEntry | undefined {
  const stat = readProc(`${pid}/stat`);
  // The command's name, in brackets, may hold spaces. The numbered fields of proc_pid_stat(5) go on from 3 after it.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z") return undefined;
  // The start is in clock ticks since the boot.
  return { pid, group: Number(fields[5 - 3]), since: `${readBootId()}:${fields[22 - 3]}` };
}

const isMarked = (pid: number, { mark, limitMark }: Marks) =>
  (mark !== undefined && `\0${readProc(`${pid}/environ`)}`.includes(`\0${mark}`)) ||
  (limitMark !== undefined && LIMIT_MARK.exec(readProc(`${pid}/limits`))?.[1]?.startsWith(limitMark));

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return ""; // It has ended, or is another user's.
  }
}
