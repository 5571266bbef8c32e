import { dirname } from "node:path";
import { realPath } from "../../../system/real-path.ts";
import { isFile } from "../files.ts";
import { pathFrom } from "../paths.ts";

/** What ends a sentence, an aside or an emphasis, and the name of a section. */
const AFTER_PATH = /#.*|[.,;:!?)\]*_"'。，；：）]{1,9}$/u;

/** The file that `@mention` means. In a file that is a link, a path may start at the link or at its target. */
export function locateImport(mention: string, importer: string, home: string) {
  const env = { HOME: home };
  const bare = mention.replace(AFTER_PATH, "");
  const folders = [dirname(importer), dirname(realPath(importer))];
  const candidates = [mention, bare].flatMap((name) => folders.map((folder) => pathFrom(folder, name, env)));
  const found = candidates.find(isFile);
  return {
    path: found ?? pathFrom(dirname(importer), bare, env),
    bare,
    isFile: found !== undefined,
    /** And not a person, a decorator or a package. */
    isSurelyPath: /^(\.\.?|~)\/.*[^/]$|\.(md[cx]?|txt|json|ya?ml|toml)$/i.test(bare),
  };
}
