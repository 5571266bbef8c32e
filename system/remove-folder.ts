import { chmod, lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";

/** Go's module cache, for one, is made of folders that even their owner may not change. */
export async function openFolders(folder: string): Promise<void> {
  const { mode } = await lstat(folder);
  if ((mode & 0o700) !== 0o700) await chmod(folder, mode | 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await openFolders(join(folder, entry.name)).catch(() => {}); // It may be another user's.
}

export async function removeFolder(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(async () => {
    await openFolders(folder);
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  });
}
