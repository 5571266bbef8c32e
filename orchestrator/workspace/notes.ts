import { statSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Checkout } from "./git.ts";

/** What Brood remembers of an open worktree. Each note is a file in its git folder, and so goes with it. */
interface Notes {
  /** The commit that it was opened at, and the stashes, branches and tags at the time. */
  start: { commit: string; stashes: string[]; refs: string[] };
  /** The tips that Brood knows its branch to have had. */
  tips: string[];
  /** Its files as `worktreeSetup` found them. */
  "before-set-up": { tree: string };
  /** What `worktreeSetup` left that no commit would take. */
  "set-up-stamps": [path: string, stamp: string][];
  /** Its work is committed, and these are to be kept before it is removed. */
  leftovers: { paths: string[] };
}

const pathOf = ({ gitDir }: Checkout, name: keyof Notes) => join(gitDir, `brood-${name}.json`);

/** When a note was written, by the file system's clock. 0 if it never was. */
export const noteTime = (checkout: Checkout, name: keyof Notes) =>
  statSync(pathOf(checkout, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;

export async function readNote<Name extends keyof Notes>(
  checkout: Checkout,
  name: Name,
): Promise<Notes[Name] | undefined> {
  try {
    return JSON.parse(await readFile(pathOf(checkout, name), "utf8"));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

export function writeNote<Name extends keyof Notes>(checkout: Checkout, name: Name, note: Notes[Name]): Promise<void> {
  return writeWhole(pathOf(checkout, name), JSON.stringify(note));
}

export async function writeWhole(path: string, text: string): Promise<void> {
  await writeFile(`${path}.new`, text, { flush: true });
  await rename(`${path}.new`, path);
}
