import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { ApplyStep } from "../../protocol/file-events.ts";
import { UsageError } from "../../system/errors.ts";
import { syncToDisk } from "../../system/sync.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { PlannedStep } from "./apply-plan.ts";
import { EMPTY_FOLDER, fingerprintOf, statsOf } from "./fingerprint.ts";
import { tryTo } from "./try-to.ts";

/** A file is no longer what the changes were made for. */
export class ChangedMeanwhile extends UsageError {
  constructor(path: string) {
    super(`${shownName(path)} was changed meanwhile`);
  }
}

/**
 * The steps of one set of changes, and the staging folder that shows how far they have come. Step N takes `new-N` from
 * there and leaves `old-N`, each by a rename, so whoever finds the folder after a crash can go on or go back.
 *
 * Once the steps have begun nothing here waits, so no signal can be handled in the middle of them.
 */
export class Staging {
  readonly #root: string;
  readonly #folder: string;
  readonly #steps: ApplyStep[];

  constructor({ root, folder, steps }: { root: string; folder: string; steps: ApplyStep[] }) {
    this.#root = root;
    this.#folder = folder;
    this.#steps = steps;
  }

  /** Undefined until all is staged, and after someone has removed the folder. */
  get direction(): "forward" | "back" | undefined {
    return (["back", "forward"] as const).find((name) => this.#has(name));
  }

  /** All that takes room on the disk is done here, before any file is touched. */
  async stage(planned: PlannedStep[]): Promise<void> {
    fs.mkdirSync(this.#folder, { mode: 0o700 });
    fs.writeFileSync(this.#at(".gitignore"), "*\n");
    for (const [index, { after, source, mode, owner }] of planned.entries()) {
      const staged = this.#at(`new-${index}`);
      if (after === EMPTY_FOLDER) fs.mkdirSync(staged, { mode });
      if (!source) continue;
      await copy(source, staged);
      if (mode === undefined) continue;
      if (owner) tryTo(() => fs.chownSync(staged, owner.uid, owner.gid)); // Only root may give a file away.
      fs.chmodSync(staged, mode);
      syncToDisk(staged);
      await letOthersRun();
    }
    for (const { path, before } of this.#steps) if (before && before !== EMPTY_FOLDER) this.#expect(path, before);
    syncToDisk(this.#folder);
    fs.writeFileSync(this.#at("forward"), "");
    for (const folder of [this.#folder, dirname(this.#folder)]) syncToDisk(folder);
  }

  /** For a folder that has lain in the project, where anyone may have changed it. */
  checkStaged(): void {
    for (const [index, { path, after }] of this.#steps.entries()) {
      const staged = after && fingerprintOf(this.#folder, `new-${index}`);
      if (staged && staged !== after) throw new UsageError(`The new content of ${shownName(path)} is damaged`);
    }
  }

  forward(): void {
    for (const [index, step] of this.#steps.entries()) if (!this.#isDone(step, index)) this.#take(step, index);
    // Whoever had a file open has written to what is now the old copy.
    for (const [index, { path, before }] of this.#steps.entries())
      if (before && fingerprintOf(this.#folder, `old-${index}`) !== before) throw new ChangedMeanwhile(path);
    this.#syncFolders();
  }

  /** Returns the files that it left as they are, because someone has changed them since their step, and their old copies. */
  back(): { path: string; old?: string }[] {
    if (this.#has("forward")) fs.renameSync(this.#at("forward"), this.#at("back"));
    const left = [];
    for (const [index, step] of [...this.#steps.entries()].reverse()) {
      const { path, before, after } = step;
      if (!this.#isDone(step, index) || (before && !this.#has(`old-${index}`))) continue;
      const now = fingerprintOf(this.#root, path);
      if (now === after && this.#hasFolderFor(path)) {
        if (before) fs.renameSync(this.#at(`old-${index}`), join(this.#root, path));
        else fs.renameSync(join(this.#root, path), this.#at(`new-${index}`));
      } else if (before ? before !== EMPTY_FOLDER : now && after !== EMPTY_FOLDER) {
        left.push({ path, old: before && this.#at(`old-${index}`) });
      }
    }
    this.#syncFolders();
    return left;
  }

  #isDone({ after }: ApplyStep, index: number): boolean {
    return after ? !this.#has(`new-${index}`) : this.#has(`old-${index}`);
  }

  #take({ path, before, after }: ApplyStep, index: number): void {
    const [target, old] = [join(this.#root, path), this.#at(`old-${index}`)];
    this.#expect(path, before);
    if (!this.#hasFolderFor(path)) throw new ChangedMeanwhile(dirname(path));
    if (before && after) {
      fs.rmSync(old, { force: true });
      // A second name keeps the old bytes while the first is never free. Not every file system has such names.
      if (!tryTo(() => fs.linkSync(target, old))) fs.cpSync(target, old, { verbatimSymlinks: true });
    }
    if (after) fs.renameSync(this.#at(`new-${index}`), target);
    else fs.renameSync(target, old);
  }

  #expect(path: string, fingerprint: string | undefined): void {
    if (fingerprintOf(this.#root, path) !== fingerprint) throw new ChangedMeanwhile(path);
  }

  #hasFolderFor(path: string): boolean {
    return statsOf(this.#root, dirname(path))?.isDirectory() === true;
  }

  #syncFolders(): void {
    const paths = this.#steps.map(({ path }) => path).filter((path) => this.#hasFolderFor(path));
    for (const folder of new Set(paths.map(dirname))) syncToDisk(join(this.#root, folder));
  }

  #has(name: string): boolean {
    return statsOf(this.#folder, name) !== undefined;
  }

  #at(name: string): string {
    return join(this.#folder, name);
  }
}

async function copy(source: string, target: string): Promise<void> {
  if (fs.lstatSync(source).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source, "buffer"), target);
  else await fs.promises.copyFile(source, target, fs.constants.COPYFILE_FICLONE);
}
