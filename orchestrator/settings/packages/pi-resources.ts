import { existsSync, globSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import ignore from "ignore";
import picomatch from "picomatch";
import { isFile, markdownFiles, readText, SKILL_FILE } from "../files.ts";
import type { Findings } from "../findings.ts";
import { Manifest } from "./manifest.ts";

export const PI_KINDS = ["extensions", "skills", "prompts"] as const;
export type PiKind = (typeof PI_KINDS)[number];

const CODE_FILE = /(?<!\.d)\.[jt]s$/;
const IGNORE_FILES = [".gitignore", ".ignore", ".fdignore"];

/** `!glob` leaves files out, `+path` takes one back in, and `-path` leaves one out whatever else is said. */
export const isOverride = (entry: string) => /^[!+-]/.test(entry);
export const isGlob = (entry: string) => /[*?]/.test(entry);

/** The files of one kind that Pi finds at a path. */
export function filesAt(path: string, kind: PiKind, findings: Findings): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return [];
  if (!stats.isDirectory()) return (kind === "extensions" ? /\.[cm]?[jt]s$/ : /\.md$/i).test(path) ? [path] : [];
  if (kind === "extensions") return entryPointsOf(path) ?? extensionsIn(path);
  if (kind === "prompts") return markdownFiles(path, findings);
  const isSkill = (file: string) =>
    SKILL_FILE.test(basename(file)) || (dirname(file) === path && !/^readme\./i.test(basename(file)));
  return markdownFiles(path, findings, SKILL_FILE).filter(isSkill);
}

export const pathsOfGlob = (pattern: string, base: string) =>
  globSync(pattern, { cwd: base })
    .map((match) => resolve(base, match))
    .sort();

/** The files that `patterns` let through. The others are named, as left out by `source`. */
export function selected(files: string[], patterns: string[], base: string, source: string, findings: Findings) {
  const marked = (sign: string) => patterns.flatMap((entry) => (entry.startsWith(sign) ? entry.slice(1) : []));
  const includes = patterns.filter((entry) => !isOverride(entry));
  // A skill also goes by its folder.
  const pathsOf = (file: string) => (SKILL_FILE.test(basename(file)) ? [file, dirname(file)] : [file]);
  const isMatch = (file: string, globs: string[]) =>
    pathsOf(file)
      .flatMap((path) => [path, relative(base, path), basename(path)])
      .some((name) => name && picomatch.isMatch(name, globs.filter(Boolean)));
  for (const glob of includes.filter((glob) => !files.some((file) => isMatch(file, [glob]))))
    findings.drop(source, `the pattern ${glob}: it only selects among the files that are listed, and matches none`);
  return files.filter((file) => {
    const matches = (globs: string[]) => isMatch(file, globs);
    const isNamed = (sign: string) => marked(sign).some((path) => pathsOf(file).includes(resolve(base, path)));
    const isChosen = (includes.length === 0 || matches(includes)) && !matches(marked("!"));
    if ((isChosen || isNamed("+")) && !isNamed("-")) return true;
    findings.drop(source, `${file}: a pattern here leaves it out`);
    return false;
  });
}

/** Of a folder that is one extension. */
export function entryPointsOf(folder: string): string[] | undefined {
  const present = (names: string[]) => names.map((name) => resolve(folder, name)).filter(isFile);
  const declared = present(Manifest.read(join(folder, "package.json"))?.section("pi").texts("extensions") ?? []);
  const entryPoints = declared.length > 0 ? declared : present(["index.ts", "index.js"]).slice(0, 1);
  return entryPoints.length > 0 ? entryPoints : undefined;
}

function extensionsIn(folder: string): string[] {
  const rules = IGNORE_FILES.map((name) => join(folder, name)).filter(isFile);
  const ignored = ignore().add(rules.map(readText).join("\n"));
  return readdirSync(folder)
    .filter((name) => !/^(\.|node_modules$)/.test(name) && existsSync(join(folder, name)))
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      if (isFile(path)) return CODE_FILE.test(name) && !ignored.ignores(name) ? [path] : [];
      return ignored.ignores(`${name}/`) ? [] : (entryPointsOf(path) ?? []);
    });
}
