import { existsSync, statSync } from "node:fs";
import { dirname, relative } from "node:path";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { pathFrom, type Where } from "../paths.ts";

/** What ends a sentence, an aside or an emphasis, and the name of a section. */
const AFTER_PATH = /#.*|[.,;:!?)\]*_"'。，；：）]{1,9}$/u;
/** They are in the project, but the person's and not the repository's. */
const PRIVATE = /(^|\/)(\.env(?!\.(example|sample|template)$)[^/]*$|\.git\/)/i;

/** The file that `@mention` means. In a file that is a link, a path may start at the link or at its target. */
export function locateImport(mention: string, importer: string, home: string) {
  const env = { HOME: home };
  const bare = mention.replace(AFTER_PATH, "");
  const folders = [dirname(importer), dirname(realPath(importer))];
  const candidates = [mention, bare].flatMap((name) => folders.map((folder) => pathFrom(folder, name, env)));
  const found = candidates.find((path) => existsSync(path) && statSync(path).isFile());
  return {
    path: found ?? pathFrom(dirname(importer), bare, env),
    bare,
    isFile: found !== undefined,
    /** And not a person, a decorator or a package. */
    isSurelyPath: /^(\.\.?|~)\/.*[^/]$|\.(md[cx]?|txt|json|ya?ml|toml)$/i.test(bare),
  };
}

/** Why a file of the folder `root` may not import this one. Otherwise a clone could have any file sent to the model. */
export function distrustOf(path: string, importer: string, root: string, where: Where): string | undefined {
  const [inside, target] = [realPath(root), realPath(path)];
  const isOutside = !isWithin(inside, target);
  if (!isOutside && !PRIVATE.test(relative(inside, target))) return undefined;
  if (where.mayFollow({ file: relative(where.project, importer), key: "import", value: target })) return undefined;
  return `${isOutside ? "It lies outside the project" : "It may hold secrets"}. To allow it, run \`brood trust\`.`;
}
