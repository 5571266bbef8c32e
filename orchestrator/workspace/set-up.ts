import { existsSync } from "node:fs";
import { cp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { statsOf } from "./fingerprint.ts";
import type { Checkout, Git } from "./git.ts";
import { stampOf, stampsOf } from "./leftovers.ts";
import { readNote, writeNote, writeWhole } from "./notes.ts";
import { ABSENT, differences, mergeTrees, overlay } from "./trees.ts";
import { WorkingFiles } from "./working-files.ts";

// What `worktreeSetup` made is not the agent's work, whether git ignores it or not.

/** Holds the trees before and after the set-up. */
const treesNoteOf = ({ gitDir }: Checkout) => join(gitDir, "brood-set-up");

type Trees = { before: string; after?: string };

/** Only the first call counts, and resolves to anything. */
export async function beginSetUp(git: Git, checkout: Checkout): Promise<Trees | undefined> {
  if (await readNote(checkout, "before-set-up")) return undefined;
  const tree = await WorkingFiles.use(git, checkout, (files) => files.read());
  await writeNote(checkout, "before-set-up", { tree });
  return { before: tree };
}

/** Notes what a set-up that was begun has made, however it ended. Only the first call counts. */
export async function endSetUp(git: Git, checkout: Checkout, kept: string): Promise<Trees | undefined> {
  const before = !existsSync(treesNoteOf(checkout)) && (await readNote(checkout, "before-set-up"));
  if (!before) return undefined;
  return WorkingFiles.use(git, checkout, async (files) => {
    const after = await files.read();
    const stamps = await stampsOf(files, checkout);
    await writeNote(checkout, "set-up-stamps", stamps);
    // An agent that is continued keeps its own version of a file that the set-up has made again.
    for (const [path] of stamps)
      if (statsOf(kept, path)?.isFile()) await cp(join(kept, path), join(checkout.root, path));
    await writeWhole(treesNoteOf(checkout), `${before.tree} ${after}`);
    return { before: before.tree, after };
  });
}

export async function withoutSetUp(git: Git, checkout: Checkout, whole: string): Promise<string> {
  const note = treesNoteOf(checkout);
  const [before, after] = existsSync(note) ? (await readFile(note, "utf8")).split(" ") : [];
  if (!before || !after) return whole;
  // A new .gitignore may have uncovered files that were ignored, such as a copy of the person's .env.
  const stamps = new Map(await readNote(checkout, "set-up-stamps"));
  const uncovered = (await differences(git, after, whole)).flatMap(({ path, before }) =>
    before.mode === ABSENT && stamps.get(path) === stampOf(checkout, path) ? path : [],
  );
  return undoSetUp(git, await overlay(git, whole, after, uncovered), { before, after });
}

export async function undoSetUp(git: Git, tree: string, { before, after }: Required<Trees>): Promise<string> {
  if (before === after) return tree;
  // Where the agent has built on what the set-up changed, the two cannot be told apart, and both are kept.
  const undone = await mergeTrees(git, after, before, tree);
  return overlay(git, undone.tree, tree, undone.conflicts);
}
