import type { Git } from "./git.ts";
import { ABSENT, type Difference, differences, mergeTrees, overlay, pathsBetween } from "./trees.ts";

// To an agent the snapshot is one more commit, which it may revert, or restore files past. HEAD does not move for that,
// and the files look as if it had edited them. So its commands say which files are in doubt, and their contents decide.

/** A command of git's that puts files of another commit in place. */
interface Restore {
  /** The words that name its files. With none, it takes them all. */
  names: string[];
  /** It removes the files that the commit lacks. */
  removes: boolean;
}

interface Repaired {
  tree: string;
  /** The files that had lost uncommitted changes. */
  paths: string[];
  /** Those among them that the changes no longer fit. They are as the agent left them. */
  conflicts: string[];
}

interface Trees {
  /** The person's last commit, what the agent got on top of it, what it last started from, and what it left. */
  committed: string;
  base: string;
  start: string;
  tree: string;
  /** From `committed` to `base`. */
  uncommitted: Difference[];
}

/** Puts back the uncommitted changes that an agent's commands took away by the way. Undefined if there are none. */
export async function repairRestores(git: Git, trees: Trees, commands: string[]): Promise<Repaired | undefined> {
  const { committed, base, start, tree, uncommitted } = trees;
  const restores = commands.flatMap(restoresIn);
  if (restores.length === 0) return undefined;
  const changed = new Map((await differences(git, start, tree)).map(({ path, after }) => [path, after]));
  const isUndone = ({ path, before }: Difference, { removes }: Restore) =>
    before.mode === ABSENT ? removes && changed.get(path)?.mode === ABSENT : changed.has(path);
  const inDoubt = restores.flatMap((restore) => {
    const named = uncommitted.filter(({ path }) => restore.names.some((name) => mayName(name, path)));
    if (restore.names.length > 0) return named.filter((each) => isUndone(each, restore));
    // Most reverts are of some other commit, and leave an uncommitted file as it was.
    return uncommitted.every(({ path }) => changed.has(path))
      ? uncommitted.filter((each) => isUndone(each, restore))
      : [];
  });
  if (inDoubt.length === 0) return undefined;

  const lost = await overlay(
    git,
    committed,
    base,
    inDoubt.map(({ path }) => path),
  );
  const merged = await mergeTrees(git, committed, lost, tree);
  const repaired = await overlay(git, merged.tree, tree, merged.conflicts);
  const paths = [...(await pathsBetween(git, tree, repaired)), ...merged.shown];
  return paths.length > 0 ? { tree: repaired, paths, conflicts: merged.shown } : undefined;
}

function restoresIn(command: string): Restore[] {
  const plain = command.replace(/\\\n|["']/g, "").replace(/\$\([^()]*\)|`[^`]*`/g, "$");
  return (plain.match(/\bgit .*?(?=[;&|)]|\d?>|$)/gm) ?? []).flatMap((part) => {
    const [, verb, rest = ""] = /\s(restore|checkout|reset|show|read-tree|revert)\s(.*)/.exec(part.trimEnd()) ?? [];
    const words = rest.split(/\s+/).filter((word) => /^[^-]/.test(word));
    const source = /(?:^|\s)(?:-s|--source)[= ]?(\S+)/.exec(rest)?.[1];
    switch (verb) {
      case "read-tree":
      case "revert":
        return { names: [], removes: true };
      case "restore":
        return source && source !== "HEAD" ? { names: words, removes: true } : [];
      case "show":
        return words
          .flatMap((word) => /^(?!HEAD:).+?:(.+)/.exec(word)?.[1] ?? [])
          .map((name) => ({ names: [name], removes: false }));
      case "checkout":
      case "reset": {
        const [revision, ...names] = words;
        if (/(^|\s)-[bB]\s/.test(rest) || /^(-\S+\s+)*--\s/.test(rest) || revision === "HEAD") return [];
        if (names.length === 0 && rest.endsWith("--")) names.push("."); // `xargs` adds them.
        return names.length > 0 ? { names, removes: rest.includes("--no-overlay") } : [];
      }
      default:
        return [];
    }
  });
}

/** Errs towards yes, since the command's folder and its variables are not known. */
function mayName(word: string, path: string): boolean {
  const name = word.replace(/^(:\/|\.\.?(\/|$))+|\/$/g, "");
  return name === "" || /[*$]/.test(name) || `/${path}/`.includes(`/${name}/`);
}
