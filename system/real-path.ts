import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { UsageError } from "./errors.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Where a write to an absolute path would land. Unlike `realpath`, it follows links to what does not exist yet. */
export function realPath(path: string): string {
  if (isReal(path)) return path;
  const ahead = path.split("/");
  let here = "/";
  let links = 0;
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    here = join(here, name);
    const target = linkTarget(here);
    if (target === undefined) continue;
    if (++links > MAX_LINKS) throw new UsageError(`${path} leads through too many symbolic links.`);
    here = isAbsolute(target) ? "/" : dirname(here);
    ahead.unshift(...target.split("/"));
  }
  return here;
}

/** Most paths are, and this costs a fraction of the walk. */
function isReal(path: string): boolean {
  try {
    return realpathSync.native(path) === path;
  } catch {
    return false;
  }
}

function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined; // It is below a file or a closed folder, where any use of it fails too.
  }
}
