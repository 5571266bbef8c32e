import { lstatSync, readFileSync, type Stats } from "node:fs";
import { cp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Transition, Version } from "../../protocol/changes.ts";
import type { FileChange } from "./apply-plan.ts";
import type { CheckpointStore } from "./checkpoints/store.ts";
import { readVersion, withPermissions } from "./checkpoints/versions.ts";
import { statsOf } from "./fingerprint.ts";
import { ABSENT, type Difference, differences, EXECUTABLE, filtersOf, renames, SUBMODULE } from "./trees.ts";
import type { WorkingFiles } from "./working-files.ts";

/** Turns merged trees, one after another, into the changes that bring a checkout's files to the last of them. */
export class MergeChanges {
  readonly #files: WorkingFiles;
  readonly #root: string;
  readonly #store: CheckpointStore;
  readonly #found: Map<string, string | undefined>;
  readonly #changes = new Map<string, FileChange & { version: Version }>();

  /** `found` has the fingerprint of each path that any of the trees changes. */
  constructor(files: WorkingFiles, root: string, store: CheckpointStore, found: Map<string, string | undefined>) {
    this.#files = files;
    this.#root = root;
    this.#store = store;
    this.#found = found;
  }

  get all(): FileChange[] {
    return [...this.#changes.values()];
  }

  /** Returns what this tree changes, whose versions are then in the store, and what working files cannot take. */
  async add(
    from: string,
    to: string,
    privateFiles: string[] = [],
  ): Promise<{ transitions: Transition[]; skipped: string[] }> {
    const [files, root] = [this.#files, this.#root];
    const all = await differences(files.git, from, to);
    // A submodule's commit is in no file, and a file that a sparse checkout leaves out cannot be removed.
    const isOutOfReach = ({ path, before, after }: Difference) =>
      after.mode === SUBMODULE ||
      (after.mode === ABSENT && (before.mode === SUBMODULE || !(this.#found.get(path) || this.#changes.has(path))));
    const { skipped = [], reachable = [] } = Object.groupBy(all, (each) =>
      isOutOfReach(each) ? "skipped" : "reachable",
    );
    const written = reachable.flatMap(({ path, after }) => (after.mode === ABSENT ? [] : path));
    const withNewAttributes = [...reachable, ...this.all].some(({ path }) => basename(path) === ".gitattributes");
    const sources = await files.checkOut(to, written, { withNewAttributes });
    const origins = await renames(files.git, from, to);
    const transitions: Transition[] = [];
    for (const { path, before, after } of reachable) {
      const earlier = this.#changes.get(path);
      const old = earlier ? earlier.version : await readVersion(root, path, this.#store);
      const source = after.mode === ABSENT ? undefined : join(sources, path);
      const origin = origins.get(path);
      const mode =
        source === undefined
          ? undefined
          : modeAfter(lstatSync(source), earlier ? earlier.mode : modeOfFile(root, path), {
              executable: before.mode === after.mode || before.mode === ABSENT ? undefined : after.mode === EXECUTABLE,
              mask: privateFiles.includes(path) ? 0o700 : origin ? maskOf(root, origin, path) : undefined,
            });
      const version = source ? withPermissions(await readVersion(sources, path, this.#store), mode) : null;
      this.#changes.set(path, { path, before: this.#found.get(path), source, mode, version });
      transitions.push({ path, before: old, after: version });
    }
    return { transitions, skipped: skipped.map(({ path }) => path) };
  }
}

function modeOfFile(root: string, path: string): number | undefined {
  const stats = statsOf(root, path);
  return stats?.isFile() ? stats.mode & 0o7777 : undefined;
}

/** Undefined for a link. `executable` is set when that is to change; `mask` is the most that a new file may allow. */
function modeAfter(
  source: Stats,
  old: number | undefined,
  { executable, mask = 0o777 }: { executable?: boolean; mask?: number },
) {
  if (!source.isFile()) return undefined;
  const kept = old ?? source.mode & mask;
  return executable === undefined ? kept : executable ? kept | ((kept & 0o444) >> 2) : kept & ~0o111;
}

/** A file that is moved is opened to nobody who could not reach and read it before. */
function maskOf(root: string, from: string, to: string): number | undefined {
  const mode = statsOf(root, from)?.mode;
  let mask = mode && 0o700 | (mode & 0o066) | ((mode & 0o044) >> 2);
  for (let up = dirname(from); up !== "." && !to.startsWith(`${up}/`); up = dirname(up))
    mask &&= mask & (0o700 | (((statsOf(root, up)?.mode ?? 0) & 0o011) * 7));
  return mask;
}

/** A filter may keep part of a file from git, as one that strips a notebook's outputs does. Returns the files copied. */
export async function copyFiltered(files: WorkingFiles, root: string, tree: string, paths: string[], to: string) {
  const present = paths.filter((path) => statsOf(root, path)?.isFile());
  const filters = await filtersOf(files.git, present);
  const filtered = present.filter((_, index) => filters[index] !== "unspecified");
  const known = await files.checkOut(tree, filtered);
  const partial = filtered.filter((path) => !readFileSync(join(root, path)).equals(readFileSync(join(known, path))));
  for (const path of partial) await cp(join(root, path), join(to, path));
  return partial;
}
