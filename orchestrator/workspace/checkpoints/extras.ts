import type { Stats } from "node:fs";
import type { Version } from "../../../protocol/changes.ts";
import { EXECUTABLE, type TreeEntry } from "../trees.ts";
import { toVersion, unkeptVersion, withPermissions } from "./versions.ts";

/** What a checkpoint's tree cannot hold: permissions other than a new file would get, and files that are not kept. */
export class Extras {
  readonly #umask: number;
  readonly #byPath: Map<string, number | string>;

  /** Of those that are more private than a new one. A folder that is gone keeps its entry, for an undo that makes it again. */
  readonly folderModes: Map<string, number>;

  constructor(
    umask = process.umask(),
    entries: Iterable<[string, number | string]> = [],
    folders: Iterable<[string, number]> = [],
  ) {
    this.folderModes = new Map(folders);
    this.#umask = umask;
    this.#byPath = new Map(entries);
  }

  static parse(blob: Buffer): Extras {
    const { umask, entries, folders } = JSON.parse(blob.toString());
    return new Extras(umask, entries, folders);
  }

  toBlob(): Buffer {
    return Buffer.from(
      JSON.stringify({ umask: this.#umask, entries: [...this.#byPath], folders: [...this.folderModes] }),
    );
  }

  copy(): Extras {
    return new Extras(this.#umask, this.#byPath, this.folderModes);
  }

  get unkeptPaths(): string[] {
    return [...this.#byPath].flatMap(([path, extra]) => (typeof extra === "string" ? path : []));
  }

  noteKept(path: string, stats: Stats): void {
    const permissions = stats.mode & 0o7777;
    if (!stats.isFile() || permissions === this.#usual((permissions & 0o100) !== 0)) this.#byPath.delete(path);
    else this.#byPath.set(path, permissions);
  }

  noteFolder(path: string, { mode }: Stats): void {
    if (this.#usual(true) & ~mode & 0o077) this.folderModes.set(path, (mode & 0o077) | 0o700);
    else this.folderModes.delete(path);
  }

  noteUnkept(path: string, stats: Stats): void {
    this.#byPath.set(path, unkeptVersion(stats));
  }

  noteGone(path: string): void {
    this.#byPath.delete(path);
  }

  pathsThatDifferFrom(other: Extras): string[] {
    const paths = new Set([...this.#byPath.keys(), ...other.#byPath.keys()]);
    return [...paths].filter((path) => this.#byPath.get(path) !== other.#byPath.get(path));
  }

  /** `entry` is what the tree has at that path. */
  versionAt(path: string, entry: TreeEntry): Version {
    const extra = this.#byPath.get(path);
    if (typeof extra === "string") return extra;
    return withPermissions(toVersion(entry), extra ?? this.#usual(entry.mode === EXECUTABLE));
  }

  #usual(isProgram: boolean): number {
    return (isProgram ? 0o777 : 0o666) & ~this.#umask;
  }
}
