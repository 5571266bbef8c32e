import { existsSync } from "node:fs";
import { basename, relative } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { foldersUpward, isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import type { Where } from "./paths.ts";

/** Markdown, plain text, and editors' files such as `.cursorrules`. */
const PROSE = /\.(md[cx]?|markdown|txt)$|rules$|^readme$/i;

export const isProse = (path: string) => PROSE.test(basename(path));

/**
 * Refuses a file that a link puts outside `root`, or that is a link to a file such as `.env`, unless that link is
 * trusted. Otherwise a cloned repository could have any of the person's files sent to the model.
 */
export function checkLinks(path: string, where: Where, root = where.project): void {
  if (!existsSync(path)) return; // Nothing can be read through it, and reading it says why.
  const inside = realPath(root);
  const leaves = (each: string) => each !== root && isWithin(root, each) && !isWithin(inside, realPath(each));
  const exit = leaves(path) && foldersUpward(path).findLast(leaves);
  const link = exit || (!isProse(realPath(path)) && path);
  if (!link) return;
  const target = realPath(link);
  if (where.mayFollow({ file: relative(where.project, link), key: "link", value: target })) return;
  throw new UsageError(
    `${link === path ? "The path" : link} is a link that leads ${exit ? "out of the project, " : ""}to ${target}. To allow that, run \`brood trust\`.`,
  );
}
