import { existsSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Start } from "../../../protocol/worktree-events.ts";
import type { RunState } from "../../../state/state.ts";
import { worktreesOf } from "../../../state/tree.ts";
import type { Git } from "../git.ts";
import { copyObjects, lackedBy } from "./objects.ts";

/** Gives a repository the commits and trees that a pool's run names, from its checkpoints. No ref or file changes. */
export async function copyCommits(git: Git, run: RunState, { from, to }: { from: string; to: string }): Promise<void> {
  if (!run.pool || from === to) return;
  const { start } = run.pool;
  const named = worktreesOf(run).flatMap(({ base, personsBase, closed, landed, prepared, merges, divergences }) => [
    ...[base, personsBase, closed?.commit, closed?.tip, landed?.commit, prepared?.before, prepared?.after],
    ...merges.map(({ commit }) => commit),
    ...divergences.map(({ from }) => from),
  ]);
  const wanted = new Set([start.base, ...named].filter((name) => name !== undefined));
  const hasHead = (await lackedBy(git, to, [start.head])).size === 0;
  // All of them, and not only those that it lacks: git may have collected a part of one that no ref leads to.
  const listed = await git.withScratch(async (_, scratch) => {
    const source = await cutOff(git.inRepository(from), scratch, start);
    const revisions = [...wanted, ...(hasHead ? [`^${start.head}`, `^${start.head}^{tree}`] : [])];
    return source.feed(`${revisions.join("\n")}\n`, "rev-list", "--objects", "--no-object-names", "--stdin");
  });
  const lacked = await lackedBy(git, to, listed.split("\n").filter(Boolean));
  await copyObjects(git, { from, to }, lacked);
}

/** A git that looks for no parents where the history that was sent ends, or that of a shallow `repository`. */
export async function cutOff(
  git: Git,
  scratch: string,
  start: Pick<Start, "oldest" | "isShallow">,
  repository?: string,
): Promise<Git> {
  const own = repository && join(repository, "shallow");
  const ends = [
    ...(start.isShallow ? start.oldest : []),
    ...(own && existsSync(own) ? readFileSync(own, "utf8").split("\n") : []),
  ];
  if (ends.length === 0) return git;
  await writeFile(join(scratch, "shallow"), ends.flatMap((end) => (end ? `${end}\n` : [])).join(""));
  return git.with({ GIT_SHALLOW_FILE: join(scratch, "shallow") });
}
