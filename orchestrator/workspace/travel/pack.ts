import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isKept } from "../../../protocol/changes.ts";
import type { Event } from "../../../protocol/events.ts";
import type { Secrets } from "../../../protocol/secrets.ts";
import type { SavedWork } from "../../../protocol/worktree-events.ts";
import { transitionsOf } from "../../../state/changes.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import { toEntry } from "../checkpoints/versions.ts";
import { holding } from "../leaks.ts";
import { lackedAmong } from "./objects.ts";

/** The git objects that a run's journal and its saved worktrees name: all that it knows of files. */
export class RunObjects {
  readonly #store: CheckpointStore;
  readonly #roots = new Set<string>();
  /** By blob: a file that has had it as its content. */
  readonly #names = new Map<string, string>();

  constructor(store: CheckpointStore) {
    this.#store = store;
  }

  note(event: Event): void {
    if (event.type === "checkpoint.taken" && event.checkpoint)
      this.#roots.add(event.checkpoint.tree).add(event.checkpoint.extras);
    if (event.type === "run.imported") event.worktrees.forEach(this.noteWork, this);
    if (!("versions" in event)) return;
    for (const { path, before, after } of transitionsOf(event)) {
      for (const version of [before, after].filter((each) => each !== null && isKept(each))) {
        this.#roots.add(toEntry(version).object);
        this.#names.set(toEntry(version).object, path);
      }
    }
  }

  noteWork({ base, work }: SavedWork): void {
    this.#roots.add(base).add(work);
  }

  /** The names of the files of which any version holds one of these secrets. */
  async findSecrets(secrets: Secrets): Promise<string[]> {
    const values = Object.values(secrets);
    if (values.length === 0 || this.#roots.size === 0) return [];
    const { git } = this.#store;
    const blobs = ["--objects", "--filter=object:type=blob", "--filter-provided-objects"];
    const listed = await git.feed(this.#input, "rev-list", ...blobs, "--stdin");
    const files = Array.from(listed.matchAll(/^(\w+) ?(.*)$/gm), ([, object = "", name]) => ({
      path: name || this.#names.get(object) || object,
      after: { mode: "100644", object },
    }));
    return [...new Set(await holding(git, files, values))].sort();
  }

  /** Writes them as one pack, unless there are none. */
  async packInto(file: string): Promise<boolean> {
    if (this.#roots.size === 0) return false;
    const stem = join(this.#store.folder, "export");
    const name = await this.#store.git.feed(
      this.#input,
      "pack-objects",
      "--quiet",
      "--revs",
      "--delta-base-offset",
      stem,
    );
    await rename(`${stem}-${name}.pack`, file);
    return true;
  }

  /** Takes in a pack, if there is one, as the store's only content. Git checks every object, and what it leads to. */
  async unpack(file: string | undefined): Promise<void> {
    if (this.#roots.size === 0) return;
    if (!file) throw new Error("it has no checkpoints");
    const { git, folder } = this.#store;
    const pack = join(folder, "objects/pack/pack-imported.pack");
    await mkdir(dirname(pack), { recursive: true });
    await rename(file, pack);
    await git.run("index-pack", "--strict", pack);
    if ((await lackedAmong(git, [...this.#roots])).size > 0) throw new Error("its checkpoints lack some files");
  }

  get #input(): string {
    return `${[...this.#roots].join("\n")}\n`;
  }
}
