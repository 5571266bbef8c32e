import { existsSync } from "node:fs";
import { basename, isAbsolute, resolve } from "node:path";
import { type Action, fileAction, TOO_MANY_FILES } from "../../protocol/rules/action.ts";
import { isAnchored, matchesPath, type PathContext, reachesInto } from "../../protocol/rules/path-pattern.ts";
import type { Rule } from "../../protocol/rules/rule.ts";
import { couldMatchWildcard, matchesWildcard, UNKNOWN } from "../../protocol/rules/wildcard.ts";
import { expandHome } from "../../system/paths.ts";
import { clipLine } from "../../system/text/clip.ts";
import { expandGlob, filesSearched } from "./files-read.ts";
import { type Step, stepsOf } from "./shell-steps.ts";
import { withoutGitOptions } from "./wrappers.ts";

const MAX_FOLDERS = 16;
const LABEL_LENGTH = 200;
const COMPUTED = "part of it is known only when it runs";

/** Every command that a script would run, and every file that it plainly reads or writes. */
export function shellActions(script: string, paths: PathContext, readGuards: Rule[]): Action[] {
  const steps = stepsOf(script);
  // Which `cd` is in force at a redirection depends on how the script runs, so each one counts, but for those
  // before a `cd` that must have succeeded.
  const folders = [paths.cwd];
  const firstFolders = new Map<Step | undefined, number>();
  const actions = steps.flatMap((step): Action[] => {
    if (step.kind === "opaque") return [opaqueAction(step.text, step.why)];
    if (step.kind === "file") {
      if (step.tool === "read" && readGuards.length === 0) return [];
      return [...new Set(folders.slice(firstFolders.get(step.after)))].flatMap((folder) => [
        ...(step.isGuess && !existsSync(below(folder, step.path)) ? [] : [shellFileAction(step, folder, paths)]),
        ...furtherReads(step, folder, paths, readGuards),
      ]);
    }
    if (step.words[0] === "cd" || step.words[0] === "pushd") {
      const target = destinationOf(step.words);
      if (folders.length >= MAX_FOLDERS || target.includes(UNKNOWN)) folders.splice(MAX_FOLDERS, 1, UNKNOWN);
      else {
        firstFolders.set(step, folders.length);
        folders.push(...new Set([below(paths.cwd, target), below(folders.at(-1) ?? paths.cwd, target)]));
      }
    }
    if (step.words[0] === "popd" || step.words.join(" ") === "cd -") firstFolders.clear();
    return [commandAction(step)];
  });
  const runsNothing = steps.every(({ kind }) => kind === "file");
  return [...actions, runsNothing ? commandAction({ assignments: [], words: [script] }) : lineAction(script)];
}

/** With no operand, a `cd` leads home. `cd -` leads back to a folder that has been counted already. */
function destinationOf([, ...args]: string[]): string {
  return args.findLast((word) => !/^-([LPe@n]+|-)$/.test(word)) ?? "~";
}

export function commandAction({ assignments, words }: { assignments: string[]; words: string[] }): Action {
  const written = [...assignments, ...words].join(" ");
  const [program = "", ...args] = words;
  const named = [basename(program), ...args];
  const meanings = [named, withoutGitOptions(named)].map((meaning) => meaning.join(" "));
  const spellings = [written, words.join(" "), ...meanings];
  return {
    tool: "bash",
    label: quote(written),
    doubt: COMPUTED,
    matches(pattern) {
      if (fits(pattern, spellings, matchesWildcard)) return "yes";
      return fits(pattern, meanings, couldMatchWildcard) ? "maybe" : "no";
    },
    isPlainly: (pattern) => fits(pattern, [written], matchesWildcard),
  };
}

/** `rm *` and Claude Code's `rm:*` both mean `rm`, with or without arguments. */
function fits(pattern: string, commands: string[], test: typeof matchesWildcard): boolean {
  const spaced = squeeze(pattern).replace(/ ?:\*$/, " *");
  // `npm run test:*` is also meant for `npm run test:unit`.
  const forms = [squeeze(pattern), spaced, spaced.replace(/ \*$/, ""), spaced.replace(/["']/g, "")];
  return forms.some((form) => commands.some((command) => test(form, squeeze(command))));
}

/** A pattern such as `curl * | sh` spans commands, so it is looked for in the script's text. */
function lineAction(script: string): Action {
  const holds = (pattern: string) =>
    /[|&;<>]/.test(pattern) && matchesWildcard(`* ${squeeze(pattern)} *`, ` ${squeeze(script)} `);
  return {
    tool: "bash",
    label: quote(script),
    matches: (pattern) => (holds(pattern) ? "yes" : "no"),
    isPlainly: (pattern) => holds(pattern),
    patternsOnly: true,
  };
}

function opaqueAction(text: string, doubt: string): Action {
  return { tool: "bash", label: quote(text), doubt, matches: () => "maybe", isPlainly: () => false };
}

/** The files that a glob or a searched folder stands for. */
function furtherReads(
  step: Extract<Step, { kind: "file" }>,
  folder: string,
  paths: PathContext,
  guards: Rule[],
): Action[] {
  const { tool, path, search } = step;
  const full = below(folder, path);
  if (tool !== "read" || full.includes(UNKNOWN)) return [];
  const named = expandGlob(expandHome(path), folder);
  const isReached = (pattern?: string) => [full, ...named].some((root) => reachesInto(pattern, root, paths));
  const found =
    search && guards.some(({ pattern }) => isReached(pattern)) ? filesSearched([full, ...named], search) : [];
  if (!found) {
    const matches = (pattern: string) => (isReached(pattern) ? "maybe" : "no");
    return [{ tool, label: `a search of ${quote(path)}`, doubt: TOO_MANY_FILES, matches, isPlainly: () => false }];
  }
  const advice = ", which this search would reach (the grep tool leaves it out)";
  return [
    ...named.map((file) => fileAction(tool, file, paths)),
    ...found.map((file) => ({ ...fileAction(tool, file, paths, file), label: `read ${file}${advice}` })),
  ];
}

function shellFileAction({ tool, path }: Extract<Step, { kind: "file" }>, folder: string, paths: PathContext): Action {
  const full = below(folder, path);
  if (!full.includes(UNKNOWN)) return fileAction(tool, full, paths);
  const name = basename(full);
  return {
    tool,
    label: `${tool} ${quote(path)}`,
    doubt: COMPUTED,
    matches(pattern) {
      if (isAnchored(pattern)) return "maybe";
      if (matchesPath(pattern, resolve(paths.cwd, full.replaceAll(UNKNOWN, "_")), paths)) return "yes";
      return name.includes(UNKNOWN) && couldMatchWildcard(basename(pattern).replace(/[?[{].*/, "*"), name)
        ? "maybe"
        : "no";
    },
    isPlainly: () => false,
  };
}

/** Not `resolve`: the system follows a link before the `..` that comes after it. */
function below(folder: string, path: string): string {
  return isAbsolute(expandHome(path)) ? expandHome(path) : `${folder}/${path}`;
}

const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();
export const quote = (text: string) => `\`${clipLine(text.replaceAll(UNKNOWN, "…"), LABEL_LENGTH)}\``;
