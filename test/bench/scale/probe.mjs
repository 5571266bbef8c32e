// Loaded into the measured command, and not into its workers. Plain JavaScript, since stripping types takes memory.
import { subscribe } from "node:diagnostics_channel";
import { readFileSync, writeFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

const channels = [];
subscribe("child_process", ({ process: child }) => child.once("spawn", () => channels.push(child.stdio[3] ?? {})));

function report() {
  const { user, system } = process.cpuUsage();
  const figures = {
    pid: process.pid,
    cpuMs: (user + system) / 1000,
    // Not `maxRSS`, which starts from the size of the process that forked this one.
    peakMb: /VmHWM:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] / 1024,
    rpcBytes: channels.reduce((sum, { bytesRead = 0, bytesWritten = 0 }) => sum + bytesRead + bytesWritten, 0),
  };
  writeFileSync(process.env.PROBE_FILE, JSON.stringify(figures));
}

if (isMainThread) {
  report();
  process.on("exit", report);
}
