import { accessSync, constants, lstatSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { bytesOf, type Checkout, type Git, GitError } from "./git.ts";
import { SUBMODULE, setEntries, type TreeEntry } from "./trees.ts";

/** A build may remove a file just as git reads it. */
const MAX_TRIES = 6;
/** What `write`, `edit` and a merge have in hand. */
const DRAFT = /(^|\/)\.brood-[\da-f-]{36}\.tmp(\/|$)/;
const CHECK_OUT = ["checkout-index", "-z", "--stdin"];

/** A checkout's files as they are on the disk, in a scratch index. The real index is only read. */
export class WorkingFiles {
  /** Works on the scratch index. */
  readonly git: Git;
  /** What the latest `read` came upon and could not take, and where it found submodules. */
  unreadable: string[] = [];
  submodules: string[] = [];
  readonly #root: string;
  readonly #scratch: string;

  static use<Result>(
    git: Git,
    checkout: Checkout,
    work: (files: WorkingFiles) => Promise<Result>,
    variables: NodeJS.ProcessEnv = {},
  ): Promise<Result> {
    return git
      .inCheckout(checkout)
      .with(variables)
      .withScratch(async (indexed, scratch) => {
        const [real, copy] = [join(checkout.gitDir, "index"), join(scratch, "index")];
        // The copy spares git reading every unchanged file. It keeps its time, by which git knows which entries to doubt.
        const times = await stat(real).catch(() => undefined);
        if (times) await copyFile(real, copy).then(() => utimes(copy, times.atime, times.mtime));
        return work(new WorkingFiles(indexed, scratch, checkout.root));
      });
  }

  private constructor(git: Git, scratch: string, root: string) {
    this.git = git;
    this.#scratch = scratch;
    this.#root = root;
  }

  /** Returns them as a tree. Those of `also` that exist are read whatever git believes of them, even if it ignores them. */
  async read(also: string[] = []): Promise<string> {
    for (let tries = 1; ; tries++) {
      try {
        await this.#update(also);
        return await this.git.run("write-tree");
      } catch (error) {
        if (!(error instanceof GitError) || tries === MAX_TRIES) throw error;
      }
    }
  }

  /** Writes files of a tree as a checkout would, with line endings and filters, to a new folder that it returns. */
  async checkOut(tree: string, paths: string[], { withNewAttributes = false } = {}): Promise<string> {
    const scratch = await mkdtemp(join(this.#scratch, "checkout-"));
    const [git, folder] = [this.git.with({ GIT_INDEX_FILE: join(scratch, "index") }), join(scratch, "files")];
    await mkdir(folder);
    if (paths.length > 0) await git.run("read-tree", tree);
    // Git prefers the attributes in its working folder to those in its index, so new ones count only in an empty folder.
    if (withNewAttributes) await git.with({ GIT_WORK_TREE: folder }, folder).feedRecords(paths, ...CHECK_OUT);
    else await git.feedRecords(paths, ...CHECK_OUT, `--prefix=${folder}/`);
    return folder;
  }

  /** A repository among them is listed as a folder. After a `read`, they are what git would not take. */
  async untracked(...flags: string[]): Promise<string[]> {
    const paths = await this.git.records("ls-files", "-z", "--others", "--exclude-standard", ...flags);
    return paths.filter((path) => !DRAFT.test(path));
  }

  async #update(also: string[]): Promise<void> {
    const { git } = this;
    const kindOf = kindsIn(this.#root);
    const forced = new Set(also.filter((path) => kindOf(path) === "file"));
    const doubted: [string, TreeEntry][] = [];
    const submodules = new Set<string>();
    const unmerged: string[] = [];
    for (const record of await git.records("ls-files", "-z", "--stage", "-v")) {
      const [tag = "", mode = "", object = ""] = record.split(" ", 3);
      const path = record.slice(record.indexOf("\t") + 1);
      if (mode === SUBMODULE) submodules.add(path);
      // Git does not look at a file that it was told to assume unchanged, or to skip. A sparse checkout has none there.
      const isOverlooked = tag === "h" || (/s/i.test(tag) && kindOf(path) === "file");
      if (tag === "M") unmerged.push(path);
      else if (isOverlooked || forced.has(path)) doubted.push([path, { mode, object }]);
    }
    await setEntries(git, doubted); // A new entry has neither flags nor a memory of the file's times.

    const [modified, untracked] = await Promise.all([git.records("ls-files", "-z", "--modified"), this.untracked()]);
    const paths = new Set([...modified, ...unmerged, ...untracked.filter((path) => !path.endsWith("/")), ...forced]);
    const {
      file = [],
      gone = [],
      unreadable = [],
    } = Object.groupBy(paths, (path) => {
      const kind = kindOf(path);
      return kind !== "folder" ? kind : submodules.has(path) ? "file" : "gone";
    });
    await git.feedRecords(gone, "update-index", "-z", "--force-remove", "--stdin");
    await git.feedRecords(file, "update-index", "-z", "--add", "--remove", "--replace", "--stdin");
    this.unreadable = unreadable;
    this.submodules = [...submodules].filter((path) => kindOf(path) === "folder");
  }
}

type Kind = "file" | "folder" | "gone" | "unreadable";

/** What git would find at a path. It takes a link for a file, and follows none on the way. */
function kindsIn(root: string): (path: string) => Kind {
  const kinds = new Map<string, Kind>([[".", "folder"]]);
  const look = (path: string): Kind => {
    if (kindOf(dirname(path)) !== "folder") return kindOf(dirname(path)) === "unreadable" ? "unreadable" : "gone";
    const name = bytesOf(join(root, path));
    try {
      const stats = lstatSync(name);
      if (stats.isFile()) accessSync(name, constants.R_OK);
      return stats.isDirectory() ? "folder" : stats.isFile() || stats.isSymbolicLink() ? "file" : "gone";
    } catch (error) {
      return /^(ENOENT|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? "") ? "gone" : "unreadable";
    }
  };
  const kindOf = (path: string): Kind => kinds.get(path) ?? (kinds.set(path, look(path)).get(path) as Kind);
  return kindOf;
}
