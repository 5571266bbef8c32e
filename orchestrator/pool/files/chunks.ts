import { createReadStream } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { CheckpointStore } from "../../workspace/checkpoints/store.ts";
import { Git } from "../../workspace/git.ts";

/** The most of a file that one row holds, and so that a process has in memory. */
export const CHUNK_BYTES = 4 * 1024 * 1024;
export const OBJECT_ID_BYTES = 20;
/** Its signature, its version and the number of its objects. */
export const PACK_HEAD_BYTES = 12;

export const chunksOf = (file: string, range: { start?: number; end?: number } = {}): AsyncIterable<Buffer> =>
  createReadStream(file, { ...range, highWaterMark: CHUNK_BYTES });

/** Lends `work` a new folder in `parent`. */
export async function withFolder<Result>(parent: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(parent, "brood-files-"));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** For moving objects. It has no run's mark, or the run's clean-up would end it, and no setting may split its packs. */
export function openStore(folder: string, scratch: string, env = process.env): CheckpointStore {
  const plain = { ...env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return new CheckpointStore(new Git({ run: "files", cwd: scratch, env: plain, scratch }), folder);
}

/** Writes the objects on these lines of `rev-list` as one pack in `folder`, and returns its path. */
export async function writePack(git: Git, lines: string[], folder: string): Promise<string> {
  const stem = join(folder, "pack");
  const name = await git.feed(`${lines.join("\n")}\n`, "pack-objects", "--quiet", "--delta-base-offset", stem);
  return `${stem}-${name}.pack`;
}

export const objectIdOf = (line: string) => line.slice(0, OBJECT_ID_BYTES * 2);
