import { relative } from "node:path";
import { UsageError } from "../../protocol/errors.ts";
import { isWithin, realPath, type Where } from "./places.ts";
import { foldersUpward } from "./project.ts";

/**
 * Refuses a file that lies in `root` by its name but elsewhere by a link, unless that link is trusted. Otherwise a
 * cloned repository could have any of the person's files sent to the model.
 */
export function checkLinks(path: string, where: Where, root = where.project): void {
  const inside = realPath(root);
  const leaves = (each: string) => each !== root && isWithin(root, each) && !isWithin(inside, realPath(each));
  const link = leaves(path) && foldersUpward(path).findLast(leaves);
  if (!link) return;
  const target = realPath(link);
  if (where.mayFollow({ file: relative(where.project, link), key: "link", value: target })) return;
  throw new UsageError(
    `${link === path ? "It" : link} is a link that leads out of the project, to ${target}. To allow that, run \`brood trust\`.`,
  );
}
