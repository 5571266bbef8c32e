import { type Dirent, readdirSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { shownName } from "../../../system/text/shown-name.ts";
import type { CallContext } from "../tool.ts";
import { IgnoreRules } from "./ignore-rules.ts";

const BATCH_ENTRIES = 1000;
const MAX_TURN_MS = 20;

export interface FolderEntry {
  path: string;
  kind: "file" | "folder" | "other";
}

/** Lists a tree in order of name, without what Git ignores or the sandbox hides. It follows no links. */
export class Walk {
  ignored = 0;
  unreadable = 0;
  /** Text files in another encoding, in which a search may have missed something. */
  notUtf8 = 0;
  /** What each entry's path begins with. */
  readonly prefix: string;
  readonly #root: string;
  readonly #call: CallContext;

  constructor(root: string, call: CallContext) {
    this.#root = root;
    this.#call = call;
    this.prefix = withSlash(root);
  }

  /** The listing blocks, for speed, so the event loop gets a turn between batches. */
  async *batches(depth = Number.POSITIVE_INFINITY): AsyncGenerator<FolderEntry[]> {
    const { cwd, confinement, signal } = this.#call;
    let batch: FolderEntry[] = [];
    let turnEnds = performance.now() + MAX_TURN_MS;
    for (const entry of this.#visit(this.#root, IgnoreRules.at(this.#root, cwd, confinement), depth)) {
      if (entry) batch.push(entry);
      if (batch.length < BATCH_ENTRIES && performance.now() < turnEnds) continue;
      yield batch;
      batch = [];
      await nextTurn();
      signal.throwIfAborted();
      turnEnds = performance.now() + MAX_TURN_MS;
    }
    yield batch;
  }

  /** A path as the model can pass it to another tool. */
  show({ path, kind }: FolderEntry): string {
    const cwd = withSlash(this.#call.cwd);
    return shownName((path.startsWith(cwd) ? path.slice(cwd.length) : path) + (kind === "folder" ? "/" : ""));
  }

  /** Yields undefined for an entry that is left out, so that a long stretch of them can be interrupted too. */
  *#visit(folder: string, rules: IgnoreRules, depth: number): Generator<FolderEntry | undefined> {
    for (const child of this.#list(folder)) {
      const entry: FolderEntry = { path: withSlash(folder) + child.name, kind: kindOf(child) };
      const admitted = child.name !== ".git" && this.#admits(entry, child.name, rules);
      yield admitted ? entry : undefined;
      if (admitted && entry.kind === "folder" && depth > 1) {
        yield* this.#visit(entry.path, rules.enter(child.name), depth - 1);
      }
    }
  }

  #list(folder: string): Dirent[] {
    try {
      return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (error) {
      if (folder === this.#root) throw error;
      this.unreadable++;
      return [];
    }
  }

  #admits({ path, kind }: FolderEntry, name: string, rules: IgnoreRules): boolean {
    if (rules.ignores(name, kind === "folder")) {
      this.ignored++;
      return false;
    }
    try {
      this.#call.confinement.checkRead(path);
      return true;
    } catch {
      this.unreadable++;
      return false;
    }
  }
}

const kindOf = (child: Dirent) => (child.isFile() ? "file" : child.isDirectory() ? "folder" : "other");
const withSlash = (folder: string) => (folder.endsWith("/") ? folder : `${folder}/`);
