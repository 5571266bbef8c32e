import { isUtf8 } from "node:buffer";
import { addAbortListener, once } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import ms from "ms";
import { Child } from "../../system/child.ts";
import { Countdown } from "../../system/countdown.ts";
import { UsageError } from "../../system/errors.ts";
import { signal } from "../../system/processes.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
/** For the last of its standard error, which a filter's daemon may hold open. */
const LINGER_MS = 100;

/** Started from a git hook, Brood would inherit the folder and the index of the person's own commit. */
export const OUTSIDE_ANY_HOOK = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
const IDENTITY = {
  GIT_AUTHOR_NAME: "Brood",
  GIT_AUTHOR_EMAIL: "brood@localhost",
  GIT_COMMITTER_NAME: "Brood",
  GIT_COMMITTER_EMAIL: "brood@localhost",
};
const SETTINGS = [
  // Brood's bookkeeping is not the person's commit: none of their hooks should run for it.
  ...["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.safecrlf=false", "log.showSignature=false"],
  // Brood reads git's logs, and a merge leaves each file in the folder that it was made in.
  ...["i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8", "merge.directoryRenames=false"],
  // A copy of an index must stand alone, and list every file.
  ...["core.splitIndex=false", "index.sparse=false", "core.ignoreStat=false"],
  // A worktree is removed once its work is committed.
  ...["core.fsync=loose-object,reference", "core.fsyncMethod=batch"],
  // A worktree's reflog tells which commits its agent made, and which it only visited.
  "core.logAllRefUpdates=true",
].flatMap((setting) => ["-c", setting]);

/** A working folder and its git folder. Naming both means that git never follows a `.git` file that an agent wrote. */
export interface Checkout {
  root: string;
  gitDir: string;
}

interface GitOptions {
  /** The run whose mark it carries, so that a resume ends what a killed supervisor left. */
  run: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** For files that last for one step. */
  scratch: string;
  signal?: AbortSignal;
  isPersons?: boolean;
}

/** Git ran, and said no. */
export class GitError extends UsageError {
  readonly status: number | null;
  readonly output: Buffer;

  constructor(message: string, status: number | null, output: Buffer) {
    super(message);
    this.status = status;
    this.output = output;
  }

  /** Node gives the system's error number, negated, as the status of a program that it could not start. */
  get wasNotStarted(): boolean {
    return (this.status ?? 0) < 0;
  }
}

/** Runs git as any command of a run is run: marked, in a group of its own, and for a limited time. */
export class Git {
  readonly #options: GitOptions;
  readonly #variables: NodeJS.ProcessEnv;

  constructor(options: GitOptions, variables: NodeJS.ProcessEnv = {}) {
    this.#options = options;
    this.#variables = variables;
  }

  /** Finds its repository from a folder. */
  from(cwd: string): Git {
    return new Git({ ...this.#options, cwd });
  }

  inRepository(gitDir: string): Git {
    return this.from(gitDir).with({ GIT_DIR: gitDir });
  }

  inCheckout({ root, gitDir }: Checkout): Git {
    return this.from(root).with({ GIT_DIR: gitDir, GIT_WORK_TREE: root });
  }

  with(variables: NodeJS.ProcessEnv, cwd = this.#options.cwd): Git {
    return new Git({ ...this.#options, cwd }, { ...this.#variables, ...variables });
  }

  /** With the person's own identity and settings, and none of Brood's. */
  asPerson(): Git {
    return new Git({ ...this.#options, isPersons: true }, this.#variables);
  }

  until(signal: AbortSignal): Git {
    const signals = [signal, this.#options.signal ?? signal];
    return new Git({ ...this.#options, signal: AbortSignal.any(signals) }, this.#variables);
  }

  /** Lends `work` an empty folder, and a git whose index is the file `index` in it. */
  async withScratch<Result>(work: (git: Git, folder: string) => Promise<Result>): Promise<Result> {
    await mkdir(this.#options.scratch, { recursive: true });
    const folder = await mkdtemp(join(this.#options.scratch, "git-"));
    try {
      return await work(this.with({ GIT_INDEX_FILE: join(folder, "index") }), folder);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  run(...args: string[]): Promise<string> {
    return this.feed("", ...args);
  }

  async feed(input: string | Buffer, ...args: string[]): Promise<string> {
    return (await this.bytes(input, ...args)).toString().replace(/\n$/, "");
  }

  /** For a question that git answers with status 1 when the answer is no. */
  ask(...args: string[]): Promise<string | undefined> {
    return this.run(...args).catch((error) => {
      if (error instanceof GitError && error.status === 1) return undefined;
      throw error;
    });
  }

  async lines(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split("\n").filter(Boolean);
  }

  /** For a command with `-z`. */
  async records(...args: string[]): Promise<string[]> {
    return recordsIn(await this.bytes("", ...args));
  }

  /** For a command that reads with `-z`. With no records it is not run. */
  async feedRecords(records: string[], ...args: string[]): Promise<void> {
    if (records.length > 0) await this.bytes(Buffer.concat(records.map((record) => bytesOf(`${record}\0`))), ...args);
  }

  async bytes(input: string | Buffer, ...args: string[]): Promise<Buffer> {
    const { run, cwd, env, signal: stop, isPersons } = this.#options;
    stop?.throwIfAborted();
    const child = new Child(run, ["git", ...(isPersons ? [] : SETTINGS), ...args], {
      cwd,
      env: { ...env, ...OUTSIDE_ANY_HOOK, ...(!isPersons && IDENTITY), ...this.#variables },
      stdio: ["pipe", "pipe", "pipe"],
    });
    const { stdin, stdout } = child.process;
    const stopped = Promise.withResolvers<never>();
    const giveUp = (why: string) => stopped.reject(new UsageError(`git ${args[0]} ${why}.`));
    const clock = new Countdown(TIMEOUT_MS, () => giveUp(`did not finish in ${ms(TIMEOUT_MS)}`));
    using _ = stop && addAbortListener(stop, () => stopped.reject(stop.reason));
    const chunks: Buffer[] = [];
    let size = 0;
    stdout?.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) giveUp("printed more than can be read");
      else chunks.push(chunk);
    });
    stdin?.on("error", () => {}).end(input); // Its exit status says why it stopped reading.
    const closed = once(child.process, "close").catch(() => {});
    try {
      const [how] = await Promise.race([Promise.all([child.exited, stdout && once(stdout, "close")]), stopped.promise]);
      const { exitCode } = child.process;
      if (exitCode === 0) return Buffer.concat(chunks);
      await Promise.race([closed, sleep(LINGER_MS)]);
      throw new GitError(`git ${args[0]} failed: ${child.lastWords || `it ${how}`}`, exitCode, Buffer.concat(chunks));
    } finally {
      clock.stop();
      await (child.pid && signal(-child.pid, 0) ? child.end() : child.kill());
    }
  }
}

// A file's name is bytes. In one that is not UTF-8, each byte from 0x80 is kept as half of a surrogate pair, which no
// real text holds, so that the name gets back to git as it came.

const SURROGATE_BASE = 0xdc00;

export function recordsIn(output: Buffer): string[] {
  if (isUtf8(output)) return output.toString().split("\0").filter(Boolean);
  return output
    .toString("latin1")
    .split("\0")
    .filter(Boolean)
    .map((record) => {
      const bytes = Buffer.from(record, "latin1");
      if (isUtf8(bytes)) return bytes.toString();
      return record.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(SURROGATE_BASE + byte.charCodeAt(0)));
    });
}

export function bytesOf(name: string): Buffer {
  if (name.isWellFormed()) return Buffer.from(name);
  return Buffer.concat(
    Array.from(name, (character) =>
      character.isWellFormed() ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) - SURROGATE_BASE),
    ),
  );
}
