import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "../git.ts";

const OWN_NAME = /^brood[/-](?<run>[0-9a-f]{10})\/(?<agent>\d+(?:\.\d+)*)(?<spare>-[0-9a-f]{8})?$/;
/** In a checkout's git folder, these name the branch that it will go back to. */
const IN_PROGRESS = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

/** Whose a branch is, if Brood made it. A person's own may begin with `brood/` too. */
export function parseOwnBranch(name: string): { run: string; agent: string; isSpare: boolean } | undefined {
  const { run, agent, spare } = OWN_NAME.exec(name)?.groups ?? {};
  return run && agent ? { run, agent, isSpare: spare !== undefined } : undefined;
}

/** By the name of each branch that some checkout has, or is rebasing or bisecting: the words that say so. */
export async function branchesInUse(git: Git, repository: string): Promise<Map<string, string>> {
  const used = new Map<string, string>();
  let folder = "";
  for (const record of await git.records("worktree", "list", "--porcelain", "-z")) {
    if (record.startsWith("worktree ")) folder = record.slice("worktree ".length);
    else if (record.startsWith("branch ")) used.set(nameOf(record.slice("branch ".length)), `checked out in ${folder}`);
  }
  const linked = await readdir(join(repository, "worktrees")).catch(() => []);
  for (const gitDir of [repository, ...linked.map((name) => join(repository, "worktrees", name))]) {
    for (const file of IN_PROGRESS) {
      const ref = await readFile(join(gitDir, file), "utf8").catch(() => undefined);
      if (ref) used.set(nameOf(ref.trim()), "in the middle of a rebase or a bisection");
    }
  }
  return used;
}

const nameOf = (ref: string) => ref.replace(/^refs\/heads\//, "");
