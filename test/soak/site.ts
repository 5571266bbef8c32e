import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { signal } from "../../system/processes.ts";
import { asOrdinaryUser, processesWith, startProgram } from "../support/program.ts";
import { until } from "./until.ts";

const BROOD = [process.execPath, join(import.meta.dirname, "../../dist/brood.js")];
const KILL_MS = 10_000;

/** One run's folder and its processes. The folder is the person's home, and has the project, the store and the logs. */
export class Site {
  folder = mkdtempSync(join(tmpdir(), "brood-soak-"));
  project = join(this.folder, "project");
  store = join(this.folder, "store");
  /** `SOAK` is in the environment of every process of this run, and of no other. */
  env = { PATH: process.env.PATH, SOAK: this.folder, HOME: this.folder, BROOD_HOME: this.store };
  #user = {};
  #stop;

  constructor(stop) {
    this.#stop = stop;
    mkdirSync(join(this.project, ".brood"), { recursive: true });
    this.put("../.gitconfig", "[user]\nname = Person\nemail = person@example.com\n");
  }

  /** A relative path starts at the project. */
  put(path, text, mode) {
    const file = resolve(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { mode });
  }

  lines(path) {
    const file = resolve(this.project, path);
    return existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  }

  commitAll() {
    this.git("init", "-q");
    this.git("add", ".");
    this.git("commit", "-qm", "Start", "--allow-empty");
  }

  /** From now on its programs are not root's. They may not write Node's usual cache, and would compile at every start. */
  giveToOrdinaryUser(compileCache) {
    this.env.NODE_COMPILE_CACHE = compileCache;
    this.#user = asOrdinaryUser(this.folder);
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8", ...this.#user });
  }

  brood(...args) {
    return this.broodIn(this.project, {}, args);
  }

  broodIn(cwd, env, args) {
    this.#stop.throwIfAborted();
    return startProgram([...BROOD, ...args], { cwd, env: { ...this.env, ...env }, ...this.#user });
  }

  processes() {
    return processesWith(`SOAK=${this.folder}`);
  }

  /** A pid from an event may have been reused since, so only one that still has the mark is signalled. */
  signal(pids, ...names) {
    const ours = pids.filter((pid) => this.#has(pid));
    for (const name of names) for (const pid of ours) signal(pid, name);
    return ours.includes(pids[0]);
  }

  /** Kills the processes that `find` gives, until it gives none. */
  async kill(find = () => this.processes()) {
    const strike = () => {
      const pids = find().map(({ pid }) => pid);
      // Stopped first, so that none has time to tidy up after another.
      this.signal(pids, "SIGSTOP", "SIGKILL");
      return pids.length === 0;
    };
    if (!(await until(strike, KILL_MS))) throw new Error(`Processes of ${this.folder} outlive SIGKILL`);
  }

  #has(pid) {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`SOAK=${this.folder}`);
    } catch {
      return false; // It has ended.
    }
  }
}
