import { existsSync, statSync } from "node:fs";
import { copyFile, link, mkdir, readdir, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lockExclusively } from "../../../system/database.ts";
import { UsageError } from "../../../system/errors.ts";
import type { Sql } from "../sql.ts";
import { openStore, withFolder } from "./chunks.ts";

const MAX_CACHE_BYTES = 4_000_000_000;
const POLL_MS = 20;
/** Whoever has the turn for longer may be frozen. To go on beside it costs only a second download. */
const MAX_WAIT_MS = 60_000;
/** The drafts of a process that was killed. */
const STALE_MS = 60 * 60_000;
/** Git takes a pack once its index is there. */
const PARTS = ["pack", "idx"];
const PACK = /^pack-([0-9a-f]{40})\.pack$/;

/** Puts a project's packs into a repository. With a `cache`, each is downloaded once for all repositories. */
export async function addPacks(sql: Sql, packs: string[], gitDir: string, cache?: string): Promise<void> {
  const target = join(gitDir, "objects/pack");
  await mkdir(target, { recursive: true });
  for (const pack of packs.filter((each) => !existsSync(fileOf(target, each, "idx")))) {
    if (!cache) await download(sql, pack, gitDir, [target]);
    else if (!(await copyPack(pack, cache, target)))
      await inTurn(cache, async () => {
        if (await copyPack(pack, cache, target)) return;
        await download(sql, pack, cache, [target, cache]);
        await trim(cache);
      });
  }
}

/** One process at a time, for work that is safe but wasteful beside another. */
export async function inTurn(folder: string, work: () => Promise<void>): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const take = () => lockExclusively(join(folder, "download.lock"), 0);
  let release = take();
  for (let waited = 0; !release && waited < MAX_WAIT_MS; release = take()) waited += await sleep(POLL_MS, POLL_MS);
  await work().finally(release);
}

function fileOf(folder: string, pack: string, part: string): string {
  if (!/^[0-9a-f]{40}$/.test(pack)) throw new UsageError("The pool names a pack of files that cannot be one.");
  return join(folder, `pack-${pack}.${part}`);
}

function download(sql: Sql, pack: string, parent: string, targets: string[]): Promise<void> {
  async function* chunks() {
    const [found] = await sql.query<{ chunks: number }>("SELECT chunks FROM brood.packs WHERE id = $1", [pack]);
    for (let number = 0; number < (found?.chunks ?? 1); number++) {
      const text = "SELECT content FROM brood.pack_chunks WHERE pack = $1 AND number = $2";
      const [chunk] = await sql.query<{ content: Buffer }>(text, [pack, number]);
      if (!chunk) throw new UsageError("The pool no longer has the project's files. The run may have been pruned.");
      yield chunk.content;
    }
  }
  return withFolder(parent, async (drafts) => {
    await writeFile(fileOf(drafts, pack, "pack"), chunks());
    await openStore(join(drafts, "store"), drafts).git.run("index-pack", fileOf(drafts, pack, "pack"));
    for (const target of targets)
      if (!(await copyPack(pack, drafts, target))) throw new Error(`the download in ${drafts} is gone`);
  });
}

/** Resolves to false if `from` lacks it. */
async function copyPack(pack: string, from: string, to: string): Promise<boolean> {
  try {
    for (const part of PARTS) {
      const [source, target] = [fileOf(from, pack, part), fileOf(to, pack, part)];
      await link(source, target).catch(async ({ code }) => {
        const draft = `${target}.${process.pid}.part`;
        if (code !== "EEXIST") await copyFile(source, draft).then(() => rename(draft, target));
      });
    }
    await utimes(fileOf(from, pack, "pack"), new Date(), new Date());
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  }
}

/** Removes those that the pool no longer has. */
export async function pruneCache(sql: Sql, cache: string): Promise<void> {
  const cached = (existsSync(cache) ? await readdir(cache) : []).flatMap((name) => PACK.exec(name)?.[1] ?? []);
  const gone = await sql.query<{ id: string }>("SELECT unnest($1::text[]) AS id EXCEPT SELECT id FROM brood.packs", [
    cached,
  ]);
  for (const { id } of gone) await removePack(cache, id);
}

async function removePack(cache: string, pack: string): Promise<void> {
  for (const part of PARTS.toReversed()) await rm(fileOf(cache, pack, part), { force: true });
}

/** Removes the packs that were used longest ago. */
async function trim(cache: string): Promise<void> {
  const entries = (await readdir(cache)).flatMap((name) => {
    const stats = statSync(join(cache, name), { throwIfNoEntry: false });
    return stats ? { name, bytes: stats.size, usedAt: stats.mtimeMs } : [];
  });
  let total = 0;
  for (const { name, bytes, usedAt } of entries.sort((a, b) => b.usedAt - a.usedAt)) {
    const pack = PACK.exec(name)?.[1];
    if (pack) total += bytes;
    if (pack && total > MAX_CACHE_BYTES) await removePack(cache, pack);
    if (name.startsWith("brood-files-") && usedAt < Date.now() - STALE_MS)
      await rm(join(cache, name), { recursive: true, force: true });
  }
}
