import { matchesPath } from "../../../protocol/rules/path-pattern.ts";
import { UsageError } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { readOptionalFields } from "../front-matter.ts";

/** A pattern in a list that is no YAML, as one with a bare `*` is not. A comma between braces belongs to it. */
const ITEM = /(?:\{[^{}\n]*\}|[^,\n])+/g;

/** A file of `.claude/rules`. Without `paths` it holds everywhere. */
export function parseRuleFile(text: string): { body: string; paths: string[]; otherKeys: string[] } {
  const { fields, body } = readOptionalFields(text, ["paths"]);
  return { body, paths: [fields.get("paths") ?? []].flat().flatMap(patternsIn), otherKeys: fields.others };
}

function patternsIn(value: unknown): string[] {
  if (typeof value === "object") throw new UsageError("paths must be a list of patterns. Put each in quotes.");
  const items = String(value)
    .replace(/(^|\s)#.*/g, "")
    .replace(/^\[(.*)\]$/s, "$1")
    .match(ITEM);
  return (items ?? []).map((item) => item.trim().replace(/^(?:- +)?(["']?)(.*)\1$/, "$2")).filter(Boolean);
}

/** As in a `.gitignore` in `folder`: the last pattern that matches decides, and one with `!` takes a file out. */
export function matchesAny(patterns: string[], folder: string, path: string): boolean {
  if (!isWithin(folder, path)) return false;
  const context = {
    cwd: folder,
    baseFolder: folder,
    roots: [folder],
    toOriginal: (same: string) => same,
    copyFolders: [],
    anchors: new Map(),
  };
  const deciding = patterns.findLast((pattern) => matchesPath(pattern.replace(/^!/, ""), path, context));
  return deciding !== undefined && !deciding.startsWith("!");
}
