import { basename, dirname, join, relative } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { foldersUpward, isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import type { MayRead } from "../admission.ts";
import { isFile, readText } from "../files.ts";
import { Findings } from "../findings.ts";
import type { Where } from "../paths.ts";
import { locateImport } from "./imports.ts";
import { matchesAny } from "./path-rules.ts";
import { type Omission, type Reading, type Selection, select } from "./selection.ts";
import { ownSources, piPrompts, type Source, sourcesIn, sourcesInSubfolder } from "./sources.ts";

const MAX_WARNINGS = 20;

/** `AGENTS.md` and its like. Every path here is one of the person's folder, also for an agent in a worktree. */
export class Instructions {
  readonly #where: Where;
  /** What goes into a system prompt is read once, so that the prompt stays the same when a worker restarts. */
  readonly #sourcesFor: (cwd: string) => Source[];
  readonly #files: Pick<Reading, "read" | "locate">;
  readonly #realFolder = remembered(realPath);

  constructor(where: Where, findings: Findings) {
    this.#where = where;
    this.#sourcesFor = remembered((cwd: string) => startingSources(cwd, where, findings));
    this.#files = { read: remembered(readText), locate: remembered(locateImport) };
  }

  /** Throws if an agent in this folder would need a file that cannot be read. */
  check(cwd: string, mayRead: MayRead, findings = new Findings()): void {
    const selection = this.withPathRules(cwd, mayRead, findings);
    const fatal = selection.omissions.find(({ isFatal }) => isFatal);
    if (fatal) throw new UsageError(fatal.message);
    report(selection, findings);
  }

  /** What an agent in this folder starts with, outermost first. */
  atStart(cwd: string, mayRead: MayRead): Selection {
    const sources = this.#sourcesFor(cwd).filter(({ paths }) => !paths);
    return select(sources, { where: this.#where, findings: new Findings(), mayRead, ...this.#files });
  }

  /** And after those the rules for some files only, as far as they are known at the start. */
  withPathRules(cwd: string, mayRead: MayRead, findings = new Findings()): Selection {
    const sources = this.#sourcesFor(cwd).toSorted((a, b) => Number(!b.paths) - Number(!a.paths));
    return select(sources, { where: this.#where, findings, mayRead, ...this.#files });
  }

  /** Gives the sources that hold for a file or a folder, beyond those of the start. It lists each folder once. */
  finderFor(cwd: string): (path: string) => Source[] {
    const { project } = this.#where;
    const realProject = this.#realFolder(project);
    const rules = this.#sourcesFor(cwd).filter(({ paths }) => paths);
    const knownAtStart = foldersUpward(cwd);
    const inFolder = remembered((folder: string) => sourcesInSubfolder(folder, this.#where, new Findings()));
    return (given) => {
      const real = realPath(given);
      const path = isWithin(realProject, real) ? join(project, relative(realProject, real)) : given;
      const below = foldersUpward(isFile(path) ? dirname(path) : path).filter(
        (folder) => !knownAtStart.includes(folder) && isWithin(project, folder),
      );
      return [...below.reverse().flatMap((folder) => inFolder(folder)), ...rules].filter(
        ({ paths, folder }) => !paths || matchesAny(paths, folder, path),
      );
    };
  }

  /** The rules judge these sources themselves, or a refused call would be answered with a file from the same folder. */
  onTouch(sources: Source[], mayRead: MayRead): Selection {
    return select(sources, { where: this.#where, findings: new Findings(), mayRead, guardsAll: true });
  }
}

/** Reads what holds in the run's own folder, so that a fault there stops the run before it starts. */
export function readInstructions(cwd: string, where: Where, mayRead: MayRead, findings: Findings): Instructions {
  const instructions = new Instructions(where, findings);
  instructions.check(cwd, mayRead, findings);
  return instructions;
}

export function startingSources(cwd: string, where: Where, findings: Findings): Source[] {
  const folders = foldersUpward(cwd).toReversed();
  const all = [
    ...piPrompts(cwd, where, findings),
    ...ownSources(where, findings),
    ...folders.flatMap((folder) => sourcesIn(folder, where, findings)),
  ];
  // `~/.claude` is also in a folder above most projects.
  return all.filter(({ path }, index) => all.findIndex((other) => other.path === path) === index);
}

export function report({ files, omissions }: Selection, findings: Findings): void {
  for (const { path, kind } of files) if (kind !== "skills") findings.find("instructions", basename(path), path);
  for (const warning of warningsOf(omissions)) findings.warn(warning);
}

export function warningsOf(omissions: Omission[]): string[] {
  const more = omissions.length - MAX_WARNINGS;
  return [
    ...omissions.slice(0, MAX_WARNINGS).map(({ message }) => `Instructions left out: ${message}`),
    ...(more > 0 ? [`Instructions left out: ${more} more files.`] : []),
  ];
}

function remembered<Args extends string[], Result>(compute: (...args: Args) => Result): (...args: Args) => Result {
  const results = new Map<string, Result>();
  return (...args) => {
    const key = args.join("\0");
    const result = results.get(key) ?? compute(...args);
    results.set(key, result);
    return result;
  };
}
