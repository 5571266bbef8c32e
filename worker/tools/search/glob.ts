import { basename } from "node:path";
import picomatch from "picomatch";
import { timeBox } from "../../../system/time-box.ts";
import type { Matcher } from "./matcher.ts";
import type { FolderEntry, Walk } from "./walk.ts";

const MAX_COMPILE_MS = 1000;
const TOO_SLOW = "The glob cannot be read. Simplify it, and leave out backslashes.";

/** The entries of a walk that match. As in `.gitignore`, a glob with no slash inside is a name at any depth. */
export async function* matchingGlob(glob: string, walk: Walk, matcher: Matcher): AsyncGenerator<FolderEntry[]> {
  if (/^(~|\.\.)?\//.test(glob)) {
    throw new Error(`A glob is relative to "path". Put the folder of ${glob} there, and only the rest in the glob.`);
  }
  const onlyFolders = glob.endsWith("/");
  const body = onlyFolders ? glob.slice(0, -1) : glob;
  // The library never returns from some globs, such as one that ends in several backslashes.
  const pattern = timeBox(MAX_COMPILE_MS, () => picomatch.makeRe(body, { dot: true, posix: true }), TOO_SLOW);
  const subject = ({ path }: FolderEntry) => (body.includes("/") ? path.slice(walk.prefix.length) : basename(path));
  for await (const batch of walk.batches()) {
    const entries = onlyFolders ? batch.filter(({ kind }) => kind === "folder") : batch;
    const matched = new Set((await matcher.match(pattern, entries.map(subject))).map((hit) => hit.text));
    yield entries.filter((_, index) => matched.has(index));
  }
}
