import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isCheckout } from "../../../system/paths.ts";
import { checkoutOf } from "../checkout.ts";
import { bytesOf, type Git, GitError, recordsIn } from "../git.ts";
import { entriesOf, withEntries } from "../trees.ts";
import type { Folder } from "./folder.ts";
import type { CheckpointStore } from "./store.ts";
import { checkOut, EMPTY_TREE } from "./versions.ts";

const NONE_IGNORED = 1;

export const isRuleFile = (path: string) => /(^|\/)\.gitignore$/.test(path);

/**
 * Gives the store the excludes of the folder's repository, once for the run. Returns the files that the repository
 * tracks although its rules ignore them. A repository that git will not read counts as none.
 */
export async function adoptRules(store: CheckpointStore, { root, worktree }: Folder): Promise<string[]> {
  if (!isCheckout(root)) return [];
  const git = worktree
    ? store.git.inCheckout(await checkoutOf(store.git, { cwd: root, worktree }))
    : store.git.from(root);
  const excludes = join(store.folder, "info/exclude");
  const copyExcludes = async () => {
    const source = await git.run("rev-parse", "--path-format=absolute", "--git-path", "info/exclude");
    await writeFile(excludes, existsSync(source) ? await readFile(source) : "");
  };
  try {
    const [tracked] = await Promise.all([
      git.records("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"),
      existsSync(excludes) || copyExcludes(),
    ]);
    return tracked;
  } catch (error) {
    if (error instanceof GitError) return [];
    throw error;
  }
}

/** Those of `paths` that the `.gitignore` files of a tree ignore. */
export async function ignoredBy(git: Git, tree: string, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const rules = await withEntries(git, EMPTY_TREE, await entriesOf(git, tree, isRuleFile));
  return git.withScratch(async (scratch, folder) => {
    await checkOut(git, rules, folder);
    // The dot keeps a name that begins with a colon from being read as a pattern.
    const input = Buffer.concat(paths.map((path) => bytesOf(`./${path}\0`)));
    const output = await scratch
      .with({ GIT_WORK_TREE: folder }, folder)
      .bytes(input, "check-ignore", "--no-index", "-z", "--stdin")
      .catch((error) => {
        if (error instanceof GitError && error.status === NONE_IGNORED) return error.output;
        throw error;
      });
    return new Set(recordsIn(output).map((path) => path.slice("./".length)));
  });
}
