import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { foldersUpward, isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import type { SourceFolder, Where } from "./paths.ts";
import { foldersToProject, rootOf } from "./source-folders.ts";

// Which files a set-up may bring to a model. Without this a clone could have any of the person's files sent there.

/** Markdown, plain text, and editors' files such as `.cursorrules`. */
const PROSE = /\.(md[cx]?|markdown|txt)$|rules$|^readme$/i;
/** They are in the project, but the person's and not the repository's. */
const PRIVATE = /(^|\/)(\.env(?!\.(example|sample|template)$)[^/]*$|\.git(\/|$))/i;
const REMEDY = "To allow that, run `brood trust`.";
export const GUARDED = "A rule guards it.";

/** By the rules. */
export type MayRead = (path: string) => boolean;

interface Candidate extends Pick<SourceFolder, "path" | "base"> {
  /** The file that imports or lists it. */
  namedIn?: string;
  /** The top of the clone that asks for it. The user's own files have none. */
  root?: string;
}

export const isPrivate = (fromRoot: string) => PRIVATE.test(fromRoot);
export const isProse = (path: string) => PROSE.test(basename(path));

/** Why a file may not be brought in. Without `mayRead`, as while the rules are not yet known, only trust is asked. */
export function refusalOf(candidate: Candidate, where: Where, mayRead?: MayRead): string | undefined {
  const { path, root, namedIn } = candidate;
  if (mayRead && isJudged(candidate) && !mayRead(path)) return GUARDED;
  if (!namedIn) return root && distrustOfLink(path, root, where);
  // A clone's link gains no trust by being named in a file of the user's.
  const around = cloneAround(path, where);
  const roots = [root, around && isLinkIn(around, path) ? around : undefined];
  return roots.map((each) => each && distrustOfImport(path, namedIn, each, where)).find(Boolean);
}

/** The same for the file of an agent, a skill or a template, which is of no use unless it is read. */
export function checkSource(source: SourceFolder, where: Where, mayRead?: MayRead): void {
  const refusal = !source.inline && refusalOf({ ...source, root: rootOfSource(source, where) }, where, mayRead);
  if (refusal) throw new UsageError(refusal);
}

/** A rule on a folder such as `.claude` is not meant to turn the set-up off, so it binds only what comes from elsewhere. */
export const isJudged = ({ path, base }: Candidate) => base === undefined || isLinkIn(base, path);

export function rootOfSource({ inProject, base, package: from }: SourceFolder, where: Where): string | undefined {
  return inProject ? (!from && rootOf(base ?? where.cwd, where)) || where.project : undefined;
}

/** The top of the clone that the run works in, if it holds this path. */
export function cloneAround(path: string, where: Where): string | undefined {
  return foldersToProject(where)
    .map((folder) => rootOf(folder, where))
    .find((root) => root && isWithin(root, path));
}

const isLinkIn = (folder: string, path: string) => realPath(path) !== join(realPath(folder), relative(folder, path));

/** One that leads out of `root`, or to a file such as `.env`. */
function distrustOfLink(path: string, root: string, where: Where): string | undefined {
  if (!existsSync(path)) return undefined; // Nothing can be read through it, and reading it says why.
  const inside = realPath(root);
  const leaves = (each: string) => each !== root && isWithin(root, each) && !isWithin(inside, realPath(each));
  const exit = leaves(path) && foldersUpward(path).findLast(leaves);
  const link = exit || (!isProse(realPath(path)) && path);
  if (!link) return undefined;
  const target = realPath(link);
  if (where.trusts({ file: relative(where.project, link), key: "link", value: target })) return undefined;
  return `${link === path ? "The path" : link} is a link that leads ${exit ? "out of the project, " : ""}to ${target}. ${REMEDY}`;
}

function distrustOfImport(path: string, namedIn: string, root: string, where: Where): string | undefined {
  const [inside, target] = [realPath(root), realPath(path)];
  const isOutside = !isWithin(inside, target);
  if (!isOutside && !isPrivate(relative(inside, target))) return undefined;
  if (where.trusts({ file: relative(where.project, namedIn), key: "import", value: target })) return undefined;
  return `${isOutside ? "It lies outside the project" : "It may hold secrets"}. ${REMEDY}`;
}
