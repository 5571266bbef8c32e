import { basename } from "node:path";
import { UNKNOWN } from "../../protocol/rules/wildcard.ts";
import { tokensOf } from "./options.ts";
import { withoutGitOptions } from "./wrappers.ts";

/** Which files a program reads in a folder that it is given. */
export interface Search {
  /** Globs. Without any to include, all are. */
  include: string[];
  exclude: string[];
  excludeFolders: string[];
  skipsHidden: boolean;
  skipsIgnored: boolean;
}

interface Reading {
  paths: string[];
  search?: Search;
}

const EVERY_FILE: Search = { include: [], exclude: [], excludeFolders: [], skipsHidden: false, skipsIgnored: false };

/** Programs that show, or copy, each file among their operands. */
const PLAIN = new Set(
  `. base32 base64 bat cat cmp column comm cut diff expand fmt fold head hexdump iconv join less more nl od paste pr
  rev sdiff shuf sort source strings tac tail uniq xxd zcat`.split(/\s+/),
);

const CONTEXT = "e:regexp f:file m:max-count A:after-context B:before-context C:context";
const GREP = `${CONTEXT} d:directories D:devices :include :exclude :exclude-dir :label`;
const AWK = "f:file e:source F:field-separator v:assign";
/** Programs whose first operand is a pattern or a script, unless an option gives that: their options with a value. */
const SCRIPTED = new Map([
  ...["grep", "egrep", "fgrep", "rgrep", "zgrep", "git grep"].map((name) => [name, GREP] as const),
  ...["awk", "gawk", "mawk"].map((name) => [name, AWK] as const),
  ["rg", `${CONTEXT} g:glob :iglob t:type T:type-not r:replace d:max-depth M:max-columns j:threads :sort :color`],
  ["sed", "e:expression f:file l:line-length"],
  ["jq", "f:from-file :indent :arg :argjson"],
  ["yq", ":from-file o:output-format p:input-format"],
]);

/** The paths that an ordinary reader would read. Any other program reads none, as far as rules can tell. */
export function readBy(program: string, args: string[]): Reading {
  if (program === "git") return readByGit(args);
  if (program === "yq" && /^(e|ea|eval|eval-all)$/.test(args[0] ?? "")) return readBy(program, args.slice(1));
  if (program === "dd") return { paths: args.flatMap((arg) => /^if=(.*)/s.exec(arg)?.[1] ?? []) };
  const valued = SCRIPTED.get(program);
  if (valued === undefined) {
    const operands = args.filter((arg) => !arg.startsWith("-"));
    if (program === "cp") return { paths: args.includes("-t") ? operands : operands.slice(0, -1) };
    const recurses = program === "diff" && args.some((arg) => /^(-[a-zA-Z]*r|--recursive$)/.test(arg));
    return { paths: PLAIN.has(program) ? operands : [], search: recurses ? EVERY_FILE : undefined };
  }

  // Of an option with two values, `tokensOf` would take the second for an operand.
  const tokens = tokensOf(
    args.filter((_, at) => !/^--arg(json)?$/.test(args[at - 2] ?? "")),
    valued,
  );
  const given = (...names: string[]) =>
    tokens.flatMap((token) => (token.kind === "option" && names.includes(token.name) ? (token.value ?? "") : []));
  const scripts = given("file", "from-file");
  const hasScript = scripts.length + given("regexp", "expression", "source").length > 0;
  const operands = tokens.flatMap((token) => (token.kind === "positional" ? token.value : [])).slice(hasScript ? 0 : 1);
  const search = searchOf(program, given);
  return { paths: [...scripts, ...(search && operands.length === 0 ? ["."] : operands)], search };
}

/** The files that a `find` might hand to a reader. Of its tests, only those of a name are taken into account. */
export function foundBy([program = "", ...args]: string[]): Reading | undefined {
  if (basename(program) !== "find") return undefined;
  const operands = args.filter((arg) => !/^-[HLP]$/.test(arg));
  const roots = operands.slice(
    0,
    [...operands, "-"].findIndex((arg) => /^[-(!]/.test(arg)),
  );
  const isWanted = (_: string, at: number) => args[at - 1] === "-name" && !/^(!|-not)$/.test(args[at - 2] ?? "");
  const include = args.includes("-prune") ? [] : args.filter(isWanted);
  const paths = (roots.length > 0 ? roots : ["."]).filter((root) => !root.includes(UNKNOWN));
  return { paths, search: { ...EVERY_FILE, include } };
}

/** The files that a program is told to write, where it otherwise only shows or passes on what it reads. */
export function writtenBy(program: string, args: string[]): string[] {
  if (program === "tee") return args.filter((arg) => !arg.startsWith("-"));
  if (program !== "git") return [];
  const { rest, inFolder } = gitCall(args);
  return rest
    .flatMap((arg, at) => (rest[at - 1] === "--output" ? arg : (/^--output=(.*)/s.exec(arg)?.[1] ?? [])))
    .map(inFolder);
}

function gitCall(args: string[]) {
  const [, command, ...rest] = withoutGitOptions(["git", ...args]);
  const folders = args.slice(0, -rest.length - 1).filter((_, at) => args[at - 1] === "-C");
  const inFolder = (path: string) => [...folders, path].reduce((from, to) => (/^[/~]/.test(to) ? to : `${from}/${to}`));
  return { command, rest, inFolder };
}

function readByGit(args: string[]): Reading {
  const { command, rest, inFolder } = gitCall(args);
  if (command === "blame" || command === "diff") return { paths: readBy("cat", rest).paths.map(inFolder) };
  if (command !== "grep") return { paths: [] };

  const { paths: pathspecs, search = EVERY_FILE } = readBy("git grep", rest);
  const exclude = pathspecs.flatMap((spec) => /^:(?:[!^]|\(exclude\))(.+)/.exec(spec)?.[1] ?? []);
  const wanted = pathspecs.filter((spec) => !spec.startsWith(":"));
  // Git matches a glob at any depth, as it does here.
  const include = wanted.every((spec) => spec.startsWith("*")) ? wanted : [];
  const paths = wanted.map((spec) => spec.replace(/[^/]*[*?[].*/, "") || ".");
  return {
    paths: (paths.length > 0 ? paths : ["."]).map(inFolder),
    search: { ...search, include, exclude, excludeFolders: exclude },
  };
}

function searchOf(program: string, given: (...names: string[]) => string[]): Search | undefined {
  const has = (...names: string[]) => given(...names).length > 0;
  if (program === "git grep") return { ...EVERY_FILE, skipsIgnored: !has("no-index") };
  if (program === "rg") {
    if (has("files")) return undefined;
    const globs = given("glob", "iglob");
    const include = globs.filter((glob) => !glob.startsWith("!"));
    // A glob that names a file wins over all that would hide it.
    const unrestricted = include.length > 0 ? 2 : given("u", "unrestricted").length;
    const exclude = globs.flatMap((glob) => (glob.startsWith("!") ? glob.slice(1) : []));
    return {
      include,
      exclude,
      excludeFolders: exclude,
      skipsHidden: unrestricted < 2 && !has("hidden", "."),
      skipsIgnored: unrestricted < 1 && !has("no-ignore", "no-ignore-vcs"),
    };
  }
  const recurses = has("r", "R", "recursive", "dereference-recursive") || given("directories").includes("recurse");
  if (program !== "rgrep" && !(program.endsWith("grep") && recurses)) return undefined;
  return { ...EVERY_FILE, include: given("include"), exclude: given("exclude"), excludeFolders: given("exclude-dir") };
}
