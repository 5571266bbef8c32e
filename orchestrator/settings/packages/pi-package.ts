import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Findings } from "../findings.ts";
import { type Manifest, staysInside } from "./manifest.ts";
import { filesAt, isGlob, isOverride, PI_KINDS, type PiKind, pathsOfGlob, selected } from "./pi-resources.ts";

const ABOUT = ["image", "video", "changelogPath"];

/** Without any list, Pi goes by the package's folders. */
export const listsResources = (pi: Manifest) => [...PI_KINDS, "themes"].some((kind) => pi.get(kind) !== undefined);

/** The files of a Pi package. `pi` is that key of its `package.json`, and `filter` its entry in Pi's settings. */
export function readPiPackage(root: string, pi: Manifest, filter: Manifest | undefined, findings: Findings) {
  pi.dropOthers([...PI_KINDS, ...ABOUT], { themes: "Brood has no themes" }, "Brood does not know it", findings);
  const declared = (kind: PiKind) => {
    const entries = pi.texts(kind) ?? (listsResources(pi) && !filter ? [] : undefined);
    const matching = (glob: string) => {
      const paths = pathsOfGlob(glob, root);
      if (paths.length === 0) findings.drop(pi.path, `the pattern ${glob}: it matches no file`);
      return paths;
    };
    const paths = (entries ?? [kind])
      .filter((entry) => !isOverride(entry))
      .flatMap((entry) => (isGlob(entry) ? matching(entry) : resolve(root, entry)))
      .filter((path) => staysInside(root, path, findings));
    for (const path of entries ? paths : [])
      if (!existsSync(path)) findings.drop(pi.path, `the path ${path}: there is no such file`);
    const files = [...new Set(paths.flatMap((path) => filesAt(path, kind, findings)))];
    const inside = files.filter((file) => staysInside(root, file, findings));
    if (entries?.length === 0 && existsSync(join(root, kind)))
      findings.drop(join(root, kind), `all of it: ${pi.path} does not list it`);
    return selected(inside, entries?.filter(isOverride) ?? [], root, pi.path, findings);
  };
  const filtered = (kind: PiKind) => {
    const patterns = filter?.texts(kind);
    // Under `autoload: false` only what is named loads, as nothing does from an empty list.
    const isClosed = filter?.get("autoload") === false || patterns?.length === 0;
    const named = patterns?.some((entry) => !isOverride(entry));
    const all = [...(patterns ?? []), ...(isClosed && !named ? ["!*"] : [])];
    return selected(declared(kind), all, root, filter?.path ?? pi.path, findings);
  };
  return { extensions: filtered("extensions"), skills: filtered("skills"), prompts: filtered("prompts") };
}
