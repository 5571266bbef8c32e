import { fstatSync, lstatSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { bytesOf } from "../git.ts";
import { tryTo } from "../try-to.ts";

/** What git would find at a path, for the length of one scan. It follows no link on the way. */
export class FileStats {
  /** Those on the way to the paths that were asked for. */
  readonly folders = new Map<string, Stats | undefined>();
  readonly #root: string;
  /** Brood's own output, if it is sent to a file in the folder, is no work. */
  readonly #outputs: Stats[] = [];

  constructor(root: string) {
    this.#root = root;
    for (const descriptor of [1, 2]) tryTo(() => this.#outputs.push(fstatSync(descriptor)));
  }

  at(path: string): Stats | undefined {
    const folder = dirname(path);
    if (folder !== "." && !this.folders.has(folder)) this.folders.set(folder, this.at(folder));
    if (folder !== "." && !this.folders.get(folder)?.isDirectory()) return undefined;
    let stats: Stats | undefined;
    tryTo(() => {
      stats = lstatSync(bytesOf(`${this.#root}/${path}`), { throwIfNoEntry: false });
    });
    return this.#outputs.some(({ ino, dev }) => ino === stats?.ino && dev === stats.dev) ? undefined : stats;
  }
}
