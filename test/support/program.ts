import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { only, parseLines } from "./journal.ts";

/** Starts a program in a process group of its own, and collects what it prints. */
export function startProgram([command, ...args], { cwd, env, input = "", uid, gid }) {
  const child = spawn(command, args, { cwd, env, uid, gid, detached: true });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      child.emit("output");
    });
  }
  // A program may exit without reading its input.
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  const exited = once(child, "close").then(([status, signal]) => ({ status, signal, ...output }));

  async function until(look, wanted) {
    while (!look()) {
      const ended = await Promise.race([once(child, "output").then(() => false), exited]);
      if (ended && !look()) throw new Error(`It exited with ${ended.status} before ${wanted}:\n${output.stderr}`);
    }
    return look();
  }

  return {
    child,
    pid: child.pid,
    output,
    exited,
    kill: (signal) => child.kill(signal),
    /** These two need `--json`. */
    events: () => parseLines(output.stdout),
    event: (type, fields = {}, nth = 1) =>
      until(() => only(parseLines(output.stdout), type, fields)[nth - 1], `${type} ${JSON.stringify(fields)}`),
    printed: (pattern: RegExp) => until(() => `${output.stdout}${output.stderr}`.match(pattern), pattern),
  };
}

/** Root ignores modes. So as root this gives a folder to `nobody`, and returns the options that start a program as that user. */
export function asOrdinaryUser(folder) {
  if (process.getuid() !== 0) return {};
  execFileSync("chown", ["-R", "65534:65534", folder]);
  return { uid: 65534, gid: 65534 };
}

/** The living processes that have this entry in their environment. */
export function processesWith(entry) {
  const read = (pid, file) => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
    } catch {
      return []; // It has ended, or is another user's.
    }
  };
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && read(name, "environ").includes(entry))
    .map((pid) => ({
      pid: Number(pid),
      command: read(pid, "cmdline").join(" ").trim(),
      isStopped: /^State:\tT/m.test(read(pid, "status").join()),
    }));
}
