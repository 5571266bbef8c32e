import { existsSync } from "node:fs";
import { basename } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { pathFrom } from "../paths.ts";

/** Where a package comes from. */
export interface Source {
  kind: "path" | "git" | "npm";
  /** An absolute path, a URL, or a package's name on npm. */
  location: string;
  /** A git ref, or a version, range or tag on npm. */
  version?: string;
  /** A folder in it, or a plugin of the marketplace that it is. */
  part?: string;
}

const NPM = /^(?<location>(?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@(?<version>[\w^~<>=*][\w .^~<>=*|+-]*))?$/;
/** npm takes such a name or version for a file. */
const ARCHIVE = /\.(tgz|tar|tar\.gz)$/i;
const GIT_HOST = /^(?:(?:https?|ssh|git):\/\/(?:\w[^/\s]*@)?[\w[][^/@\s]*\/|file:\/\/\/|\w[\w.-]*@\w[\w.-]*:)/i;
const GIT_REF = /^\w[\w./+@-]*$/;
const GITHUB_PAGE = /^(https:\/\/github\.com\/[^/]+\/[^/]+)\/tree\/([^/]+)\/?(.*)$/;
const FORMS = "Give a path, a git URL or npm:NAME.";

/** A relative path starts at `folder`. No part of the result can be taken for an option. */
export function parseSource(written: string, folder: string, env: NodeJS.ProcessEnv): Source {
  const text = written.trim();
  if (text === "") throw new UsageError(`The source is empty. ${FORMS}`);
  if (text.startsWith("npm:")) return npmSource(text.slice("npm:".length).trim());
  if (/^([a-z][a-z+]+:|[\w.-]+@[\w.-]+:)/i.test(text)) return gitSource(urlOf(text));
  const path = pathFrom(folder, text, env);
  const [, repository = "", ref] = /^(.+)#(.+)$/s.exec(text) ?? [];
  const [location = "", part] = (ref && !existsSync(path) ? repository : text).split(/(?<=[^/])\/\/(?=[^/])/, 2);
  const source = { location: pathFrom(folder, location, env), part: checkedPart(part) };
  if (ref && !existsSync(path)) return { kind: "git", ...source, version: checkedRef(ref) };
  return { kind: /.\.git$/.test(basename(source.location)) ? "git" : "path", ...source };
}

/** As `parseSource` takes it, without a login that its URL may hold. */
export function showSource({ kind, location, version, part }: Source): string {
  if (kind === "npm") return `npm:${location}${version ? `@${version}` : ""}`;
  return `${location.replace(/^(https?:\/\/)[^/]*@/i, "$1")}${part ? `//${part}` : ""}${version ? `#${version}` : ""}`;
}

/** The same for every version of one package. */
export const originOf = (source: Source) =>
  showSource({ ...source, location: source.location.replace(/\.git$/, ""), version: undefined });

/** A name that is safe in a path, and before the colon in `/NAME:command`. */
export const plainName = (name: string) =>
  name
    .replace(/[^\p{L}\p{N}_.-]+/gu, "-")
    .replace(/^[.-]+/, "")
    .slice(0, 60) || "package";

/** For a package whose manifest gives none. */
export const nameOfSource = ({ kind, location, part }: Source) =>
  kind === "npm" ? location : basename(part ?? location).replace(/\.git$/, "");

function npmSource(spec: string): Source {
  const { location, version } = NPM.exec(spec)?.groups ?? {};
  if (!location || ARCHIVE.test(spec))
    throw new UsageError("After npm: comes a package's name, and perhaps a version: npm:@acme/kit@1.2.0.");
  return { kind: "npm", location, version };
}

/** Pi writes `git:HOST/PATH`, and npm `github:OWNER/NAME` and `git+https://…`. */
function urlOf(text: string): string {
  const url = text.replace(/^git\+|^git:(?!\/\/)\s*/, "").replace(/^github:/, "https://github.com/");
  return /^\w[\w.-]*(:\d+)?\//.test(url) ? `https://${url}` : url.replace(GITHUB_PAGE, "$1//$3#$2");
}

function gitSource(url: string): Source {
  const [host] = GIT_HOST.exec(url) ?? [];
  const rest = url.slice(host?.length);
  // Pi puts a ref after `@`.
  const [, place = rest, ref] = /^([^#]*)#(.*)$/s.exec(rest) ?? /^([^@]*[^@/])@(.*)$/s.exec(rest) ?? [];
  const [path = "", ...part] = place.split("//");
  if (!host || !/^[^-]/.test(path)) throw new UsageError(`That is not a URL that git can fetch from. ${FORMS}`);
  const location = host + path.replace(/\/$/, "");
  return { kind: "git", location, version: checkedRef(ref), part: checkedPart(part.join("/")) };
}

function checkedRef(ref: string | undefined): string | undefined {
  if (ref === undefined || GIT_REF.test(ref)) return ref;
  throw new UsageError(`"${ref}" is not the name of a branch, a tag or a commit.`);
}

function checkedPart(part: string | undefined): string | undefined {
  if (part?.split("/").includes("..")) throw new UsageError(`The folder ${part} leads out of its source.`);
  return part?.replace(/\/+$/, "") || undefined;
}
