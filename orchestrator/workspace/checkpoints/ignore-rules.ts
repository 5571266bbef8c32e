import { bytesOf, type Git, GitError, recordsIn } from "../git.ts";
import { entriesOf, withEntries } from "../trees.ts";
import { checkOut, EMPTY_TREE } from "./versions.ts";

const NONE_IGNORED = 1;

export const isRuleFile = (path: string) => /(^|\/)\.gitignore$/.test(path);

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
