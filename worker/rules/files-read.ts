import { type Dirent, globSync, readdirSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { findCheckout } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { IgnoreRules } from "../tools/search/ignore-rules.ts";
import { UNCONFINED } from "../tools/tool.ts";
import type { Search } from "./readers.ts";

const MAX_ENTRIES = 200_000;
const MAX_CHOICES = 12;

/** The paths that the shell would put in the place of a word. To bash, `**` is one more `*`. */
export function expandGlob(word: string, cwd: string): string[] {
  // Each pair of braces multiplies the words, and a range has any number.
  const isVast = word.includes("{") && (word.split(",").length > MAX_CHOICES || /\w\.\.-?\w/.test(word));
  if (!/[*?[{]/.test(word) || isVast) return [];
  return globSync(word.replace(/\*+/g, "*"), { cwd }).map((path) => resolve(cwd, path));
}

/** The real paths of the files that a search of these folders would read. Undefined when there are too many to say. */
export function filesSearched(folders: string[], search: Search): string[] | undefined {
  const matcherOf = (globs: string[]) =>
    picomatch(
      globs.filter(Boolean).map((glob) => `**/${glob.replace(/^\/|\/$/g, "")}`),
      { dot: true, nonegate: true },
    );
  const [isIncluded, isExcluded] = [matcherOf(search.include), matcherOf(search.exclude)];
  const isExcludedFolder = matcherOf(search.excludeFolders);
  const files: string[] = [];
  let entries = 0;

  function visit(root: string, folder: string, ignored?: IgnoreRules): void {
    for (const entry of entriesOf(folder)) {
      if (++entries > MAX_ENTRIES) return;
      const path = join(folder, entry.name);
      const name = relative(root, path);
      if ((entry.isDirectory() ? isExcludedFolder : isExcluded)(name)) continue;
      if (search.skipsHidden && entry.name.startsWith(".")) continue;
      if (ignored && (entry.name === ".git" || ignored.ignores(entry.name, entry.isDirectory()))) continue;
      if (entry.isDirectory()) visit(root, path, ignored?.enter(entry.name));
      else if (entry.isFile() && (search.include.length === 0 || isIncluded(name))) files.push(path);
    }
  }

  for (const root of folders.map(realPath))
    visit(root, root, search.skipsIgnored && findCheckout(root) ? IgnoreRules.at(root, root, UNCONFINED) : undefined);
  return entries > MAX_ENTRIES ? undefined : files;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return []; // It is a file, or one that the search could not enter either.
  }
}
