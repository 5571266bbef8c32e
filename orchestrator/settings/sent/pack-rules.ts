import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { FILE_TOOLS, parseRule, type RuleSet } from "../../../protocol/rules/rule.ts";
import { standsFor } from "../../../protocol/rules/tool-name.ts";
import { realPath } from "../../../system/real-path.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { hooksIn, keyOfRule, ruleSetsIn } from "./on-machine.ts";
import { movedCommand } from "./pack-commands.ts";
import type { Sender } from "./sender.ts";
import { MARKS, type SetUp } from "./sent.ts";

const MAX_ALTERNATIVES = 256;
const GLOB = /[*?[{]/;

/**
 * A rule may name the project or the home folder by where it lies here, also in a file that travels as it is. On a
 * machine such a rule would match nothing, so each gets others beside it that say the same of the folders there.
 */
export function packMovedRules(sender: Sender): SetUp["movedRules"] {
  const moved: SetUp["movedRules"] = {};
  const add = (rules: string[] = [], beside?: RuleSet) => {
    for (const rule of rules) {
      const others = [...new Set(movedRules(rule, sender, beside === undefined))].filter((other) => other !== rule);
      if (others.length > 0) moved[keyOfRule(rule, beside)] = others;
    }
  };
  for (const set of ruleSetsIn(sender.settings)) {
    add([...set.deny, ...set.ask]);
    add([...set.allow, ...(set.only ?? [])], set);
  }
  for (const { conditions } of hooksIn(sender.settings)) add(conditions);
  return moved;
}

function movedRules(rule: string, sender: Sender, restricts: boolean): string[] {
  const { tool, pattern } = parseRule(rule);
  if (pattern === undefined) return [];
  const isOnFiles = FILE_TOOLS.some((name) => standsFor(tool, name));
  const globs = isOnFiles ? absoluteGlobs(pattern, sender) : [];
  if (restricts && globs.some((alternatives) => alternatives.length > MAX_ALTERNATIVES))
    sender.refusals.add(
      `The rule ${clipLine(rule, 200)} has over ${MAX_ALTERNATIVES} alternatives in its braces. Split it, or write its path from the project.`,
    );
  const patterns = [
    ...movedPaths(globs.flat(), isFromHome(pattern), sender),
    ...(restricts && !FILE_TOOLS.includes(tool) ? movedTexts(pattern, sender) : []),
  ];
  return patterns.filter((other) => other !== pattern).map((other) => `${tool}(${other})`);
}

/** In a command the project is wherever the agent's worktree is. */
function movedTexts(pattern: string, sender: Sender): string[] {
  const { home } = sender;
  const inAnyFolder = movedCommand(
    pattern.replace(/(?<![\w./])~(?=\/)/g, () => home),
    sender,
    "*",
  );
  const relative = movedCommand(pattern, sender, ".");
  return [relative, ...[MARKS.home, "~"].map((there) => inAnyFolder.replaceAll(`${home}/`, `${there}/`))].filter(
    (other) => other !== pattern.replaceAll("~/", `${MARKS.home}/`),
  );
}

const isFromHome = (pattern: string) => /^~(\/|$)/.test(pattern);

/** For each folder that a pattern may start from, its alternatives: at most one more than the limit. */
function absoluteGlobs(pattern: string, { root, home, where }: Sender): string[][] {
  const absolute = isFromHome(pattern)
    ? [join(home, pattern.slice(1))]
    : pattern.startsWith("/") || pattern.split("/").includes("..")
      ? [root, where.project, where.cwd].map((folder) => resolve(folder, pattern))
      : [];
  return absolute.map((glob) => [...alternativesOf(glob).take(MAX_ALTERNATIVES + 1)]);
}

function movedPaths(absolute: string[], fromHome: boolean, { root, home }: Sender): string[] {
  const globs = absolute.flatMap((glob) => [glob, throughLinks(glob)]);
  const below = (folder: string, there: string) =>
    globs.flatMap((glob) =>
      [folder, realPath(folder)].flatMap((spelling) =>
        remainders(namesIn(glob), namesIn(spelling)).map((rest) => [there, ...rest].join("/")),
      ),
    );
  return [...below(root, `/${MARKS.root}`), ...(fromHome ? [] : below(home, "~"))];
}

const namesIn = (path: string) => path.split("/").filter(Boolean);

/** What a glob still asks of a path that begins with these folders. A folder that matches covers its contents. */
function remainders(glob: string[], folders: string[]): string[][] {
  const [[first, ...rest], [folder, ...below]] = [glob, folders];
  if (first === undefined || folder === undefined) return [glob];
  if (first === "**") return [...(rest[0] === "**" ? [] : remainders(glob, below)), ...remainders(rest, folders)];
  const matches =
    first === folder || picomatch.isMatch(folder, first.replace(/[()]/g, "\\$&"), { dot: true, nonegate: true });
  return matches ? remainders(rest, below) : [];
}

/** Writes out the braces that have a slash in them, so that each name of the glob stands for one of a path. */
function* alternativesOf(glob: string): Generator<string> {
  const [, before, choices, after] = /^(.*?)\{([^{}]*\/[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (choices === undefined) yield glob;
  else for (const choice of choices.split(",")) yield* alternativesOf(before + choice + after);
}

function throughLinks(glob: string): string {
  const names = namesIn(glob);
  const plain = names.findIndex((name) => GLOB.test(name));
  const rest = plain === -1 ? [] : names.splice(plain);
  return join(realPath(`/${names.join("/")}`), ...rest);
}
