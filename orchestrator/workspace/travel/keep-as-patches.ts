import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { WorktreeState } from "../../../state/state.ts";
import type { Git } from "../git.ts";

/** For closed worktrees of a project that has no repository: writes all the work of each to `folder`. Resolves to the files. */
export async function keepAsPatches(git: Git, worktrees: WorktreeState[], folder: string): Promise<string[]> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const patches: string[] = [];
  for (const { agent, base, closed } of worktrees) {
    const patch = join(folder, `${agent}.patch`);
    await git.run("diff-tree", "--patch", "--binary", `--output=${patch}`, base, closed?.commit ?? base);
    patches.push(patch);
  }
  return patches;
}
