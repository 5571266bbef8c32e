import { accessSync, constants, type Stats } from "node:fs";
import { readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { UNKEPT, type Version } from "../../../protocol/changes.ts";
import { statsOf } from "../fingerprint.ts";
import { bytesOf, type Git } from "../git.ts";
import { ABSENT, EXECUTABLE, setEntries, type TreeEntry } from "../trees.ts";
import { tryTo } from "../try-to.ts";
import type { CheckpointStore } from "./store.ts";

/** As large as `edit` takes. */
const MAX_FILE_BYTES = 32_000_000;
const LINK = "120000";
export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** Git takes no path that leads out of its folder, or through a `.git`. */
export const isInReach = (path: string) => !/^\.\.(\/|$)|(^|\/)\.git(\/|$)/i.test(path);

export const isFileOrLink = (stats: Stats | undefined): stats is Stats =>
  stats !== undefined && (stats.isFile() || stats.isSymbolicLink());

export function canKeep(root: string, path: string, stats: Stats): boolean {
  if (!isInReach(path) || stats.size > MAX_FILE_BYTES) return false;
  const isOwnAndReadable = stats.uid === process.getuid?.() && (stats.mode & 0o400) !== 0;
  return isOwnAndReadable || !stats.isFile() || tryTo(() => accessSync(bytesOf(join(root, path)), constants.R_OK));
}

export const unkeptVersion = ({ size, mtimeMs }: Stats) => `${UNKEPT} ${size} ${mtimeMs}`;

/** The version that is at a path now. `keep` gets its content and gives the blob's id. */
export async function readVersion(root: string, path: string, keep: Pick<CheckpointStore, "add">): Promise<Version> {
  const stats = statsOf(root, path);
  if (!isFileOrLink(stats)) return null;
  if (!canKeep(root, path, stats)) return unkeptVersion(stats);
  const name = bytesOf(join(root, path));
  if (stats.isSymbolicLink()) return `${LINK} ${await keep.add(await readlink(name, "buffer"))}`;
  return `${stats.mode.toString(8)} ${await keep.add(await readFile(name))}`;
}

/** Undefined for anything but a file. */
export function permissionsOf(version: Version): number | undefined {
  return version?.startsWith("10") ? Number.parseInt(version, 8) & 0o7777 : undefined;
}

/** Whether it is a file that is closed to all but its owner. */
export const isPrivate = (version: Version) => ((permissionsOf(version) ?? 0o077) & 0o077) === 0;

export function withPermissions(version: Version, permissions: number | undefined): Version {
  if (permissions === undefined || permissionsOf(version) === undefined) return version;
  return `${(constants.S_IFREG | permissions).toString(8)} ${toEntry(version).object}`;
}

export const toVersion = ({ mode, object }: TreeEntry): Version => (mode === ABSENT ? null : `${mode} ${object}`);

/** Git keeps no more of a mode than whether the file is a program. */
export function toEntry(version: Version): TreeEntry {
  const [mode = ABSENT, object = "0".repeat(40)] = version?.split(" ") ?? [];
  const permissions = permissionsOf(version);
  return { mode: permissions === undefined ? mode : permissions & 0o100 ? EXECUTABLE : "100644", object };
}

/** A tree of just these files. */
export function treeWith(git: Git, files: [path: string, version: Version][]): Promise<string> {
  const entries = files.flatMap(([path, version]): [string, TreeEntry][] =>
    version ? [[path, toEntry(version)]] : [],
  );
  if (entries.length === 0) return Promise.resolve(EMPTY_TREE);
  return git.withScratch((indexed) => setEntries(indexed, entries).then(() => indexed.run("write-tree")));
}

/** Writes a tree's files, byte for byte, into an empty folder. */
export function checkOut(git: Git, tree: string, folder: string): Promise<void> {
  return git.withScratch(async (indexed) => {
    await indexed.run("read-tree", tree);
    await indexed.with({ GIT_WORK_TREE: folder }, folder).run("checkout-index", "--all");
  });
}

/** As git sees it, since another checkout gives its files other permissions. */
export function isSame(a: Version, b: Version): boolean {
  const [one, other] = [toEntry(a), toEntry(b)];
  return one.mode === other.mode && one.object === other.object;
}
