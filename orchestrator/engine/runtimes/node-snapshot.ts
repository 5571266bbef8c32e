import { hash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Child } from "../../../system/child.ts";

/** Those that a worker loads, of the ones that Node vouches for in a snapshot. */
const MODULES = ["crypto", "events", "fs", "fs/promises", "net", "os", "path", "stream", "timers/promises", "util"];

/**
 * Node as it is once it has started, with nothing of Brood's in it. The builds from nodejs.org have one inside them. Those
 * of conda-forge and of many distributions do not, and so spend more time on their own start than on a worker's.
 */
export class NodeSnapshot {
  #file?: string;
  #builder?: Child;
  #built?: Promise<void>;

  /** `store` is out of a sandboxed command's reach, which a shared cache is not. */
  constructor(store: string, { NODE_OPTIONS = "" }: NodeJS.ProcessEnv) {
    // `net` reads those options as it loads, which for a snapshot was in another process.
    if (Reflect.get(process.config.variables, "node_use_node_snapshot") || /network.family/.test(NODE_OPTIONS)) return;
    const { size, mtimeMs } = statSync(process.execPath, { throwIfNoEntry: false }) ?? {};
    const node = JSON.stringify([process.execPath, size, mtimeMs, process.versions, MODULES]);
    this.#file = join(store, "cache", `node-${hash("sha256", node).slice(0, 16)}.snapshot`);
  }

  /** Node's flags for it, if it has been built. */
  get flags(): string[] {
    return this.#file && existsSync(this.#file) ? [`--snapshot-blob=${this.#file}`] : [];
  }

  /** Tries once. If that fails, workers only start as slowly as before. */
  build(run: string, env: NodeJS.ProcessEnv): Promise<void> {
    if (this.#file && !existsSync(this.#file)) this.#built ??= this.#build(this.#file, run, env).catch(() => {});
    return this.#built ?? Promise.resolve();
  }

  /** Node crashes on a damaged snapshot. So after any crash the next worker starts without it, and a later run builds anew. */
  discardAfterCrash({ process }: Child): void {
    process.on("exit", (status, signal) => {
      const hasCrashed = signal ? !["SIGKILL", "SIGTERM"].includes(signal) : status !== 0;
      if (!hasCrashed || !this.#file) return;
      void rm(this.#file).catch(() => {});
      this.#file = undefined;
    });
  }

  async close(): Promise<void> {
    await this.#builder?.kill();
    await this.#built;
  }

  async #build(file: string, run: string, env: NodeJS.ProcessEnv): Promise<void> {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const cwd = mkdtempSync(`${file}.`);
    try {
      writeFileSync(join(cwd, "load.cjs"), `for (const name of ${JSON.stringify(MODULES)}) require(name);`);
      // The code cache would save no more time, and add 5 MB to each worker.
      writeFileSync(join(cwd, "config.json"), JSON.stringify({ builder: "load.cjs", withoutCodeCache: true }));
      const command = [process.execPath, "--build-snapshot-config=config.json", "--snapshot-blob=built"];
      // What NODE_OPTIONS loads would be in every later worker.
      this.#builder = new Child(run, command, {
        cwd,
        env: { ...env, NODE_OPTIONS: "" },
        stdio: ["ignore", "ignore", "pipe"],
      });
      await this.#builder.exited;
      if (this.#builder.process.exitCode === 0) renameSync(join(cwd, "built"), file);
    } finally {
      rmSync(cwd, { recursive: true, force: true });
    }
  }
}
