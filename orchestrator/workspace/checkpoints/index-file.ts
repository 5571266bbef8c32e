import { open } from "node:fs/promises";
import type { Git } from "../git.ts";

// What an index knows beside its entries' names and objects.

/** An index begins with its signature, its version and this number, of four bytes each. */
export async function countEntries(index: string): Promise<number> {
  await using file = await open(index).catch(() => undefined);
  return file ? (await file.read(Buffer.alloc(12))).buffer.readUInt32BE(8) : 0;
}

/** Whether a file with this inode had an entry. An index keeps the low 32 bits. */
export async function readInodes(git: Git): Promise<(inode: number) => boolean> {
  const listing = await git.run("ls-files", "--debug");
  const inodes = new Set(Array.from(listing.matchAll(/\tino: (\d+)/g), ([, inode]) => Number(inode)));
  return (inode) => inodes.has(inode % 2 ** 32);
}
