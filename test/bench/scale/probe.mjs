// Loaded into the measured command, and not into its workers. Plain JavaScript, since stripping types takes memory.
import { subscribe } from "node:diagnostics_channel";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { isMainThread } from "node:worker_threads";

const channels = [];
subscribe("child_process", ({ process: child }) => child.once("spawn", () => channels.push(child.stdio[3] ?? {})));

function report(more) {
  const { user, system } = process.cpuUsage();
  const figures = {
    pid: process.pid,
    cpuMs: (user + system) / 1000,
    // Not `maxRSS`, which starts from the size of the process that forked this one.
    peakMb: /VmHWM:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] / 1024,
    rpcBytes: channels.reduce((sum, { bytesRead = 0, bytesWritten = 0 }) => sum + bytesRead + bytesWritten, 0),
  };
  const file = process.env.PROBE_FILE;
  writeFileSync(`${file}.new`, JSON.stringify({ ...figures, ...more }));
  renameSync(`${file}.new`, file);
}

if (isMainThread) {
  report();
  process.on("exit", () => report());
  process.on("SIGUSR2", () => {
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")();
    report({ liveMb: process.memoryUsage().heapUsed / 2 ** 20, at: Date.now() });
  });
}
