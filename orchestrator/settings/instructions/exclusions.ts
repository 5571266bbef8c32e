import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { inClaudeFile } from "../claude/settings.ts";
import { pathFrom, type Where } from "../paths.ts";
import { valueAt } from "../validate.ts";
import { matchesAny } from "./path-rules.ts";
import type { Source } from "./sources.ts";

/** The settings file whose `claudeMdExcludes` names a source, by its own path or its target's. */
export function excludedBy(
  { path, root, kind, isSent }: Source,
  { claude, env, isTrusted, sent }: Where,
): string | undefined {
  if (kind === "managed" || isSent) return undefined;
  return claude.find(({ path: file, scope, values, ofMachine }) => {
    if (ofMachine && root) return false;
    const patterns = inClaudeFile(file, () => patternsIn(valueAt(values, "claudeMdExcludes")));
    // The user's own files may restrict, so a clone cannot leave them out.
    if (patterns.length === 0 || (!root && scope !== "user" && (!isTrusted || sent))) return false;
    const absolute = patterns.map((pattern) => pathFrom("/", pattern, env));
    return [path, realPath(path)].some((name) => matchesAny(absolute, "/", name));
  })?.path;
}

function patternsIn(value: unknown): string[] {
  const patterns = [value ?? []].flat();
  if (patterns.every((pattern) => typeof pattern === "string")) return patterns.filter(Boolean);
  throw new UsageError("claudeMdExcludes must be a list of patterns.");
}
