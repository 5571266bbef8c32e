import { existsSync, statSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isCheckout } from "../../../system/paths.ts";
import { checkoutOf } from "../checkout.ts";
import { type Git, GitError } from "../git.ts";
import type { Folder } from "./folder.ts";
import type { CheckpointStore } from "./store.ts";

/** A file that a repository tracks counts, whatever a rule says. A repository that git will not read counts as none. */
export class TrackedFiles {
  readonly #store: CheckpointStore;
  readonly #folder: Folder;
  #repository?: { git: Git; index: string };
  #listedAt?: number;

  constructor(store: CheckpointStore, folder: Folder) {
    this.#store = store;
    this.#folder = folder;
  }

  /** Those of the folder's own repository that its rules ignore. Empty unless its index has changed since the last call. */
  async listIgnored(): Promise<string[]> {
    if (this.#listedAt === undefined) this.#repository = await this.#open().catch(asNone(undefined));
    const { git, index } = this.#repository ?? {};
    const writtenAt = (index && statSync(index, { throwIfNoEntry: false })?.ctimeMs) || 0;
    const isNew = writtenAt !== this.#listedAt;
    this.#listedAt = writtenAt;
    return git && isNew
      ? git.records("ls-files", "-z", "--cached", "--ignored", "--exclude-standard").catch(asNone([]))
      : [];
  }

  /** All those of a repository inside the folder. Only its index is read: an agent may have written its settings. */
  async listInner(path: string): Promise<string[]> {
    const { git } = this.#store;
    const list = async () => {
      const gitDir = await git.run("rev-parse", "--resolve-git-dir", join(this.#folder.root, path, ".git"));
      return git.with({ GIT_INDEX_FILE: join(gitDir, "index") }).records("ls-files", "-z", "--cached");
    };
    return (await list().catch(asNone([]))).map((name) => path + name);
  }

  /** The first time in a run, it also gives the store the repository's own excludes. */
  async #open() {
    const [store, { root, worktree }] = [this.#store, this.#folder];
    if (!isCheckout(root)) return undefined;
    const git = worktree
      ? store.git.inCheckout(await checkoutOf(store.git, { cwd: root, worktree }))
      : store.git.from(root);
    const copy = join(store.folder, "info/exclude");
    const [[index = "", exclude], named] = await Promise.all([
      git.lines("rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "info/exclude"),
      existsSync(copy) ? undefined : git.ask("config", "--local", "--path", "core.excludesFile"),
    ]);
    const sources = [named, exclude].flatMap((path) =>
      path && existsSync(resolve(root, path)) ? resolve(root, path) : [],
    );
    if (!existsSync(copy)) await writeFile(copy, (await Promise.all(sources.map((path) => readFile(path)))).join("\n"));
    return { git, index };
  }
}

const asNone =
  <None>(none: None) =>
  (error: unknown) => {
    if (error instanceof GitError) return none;
    throw error;
  };
