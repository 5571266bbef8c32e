import type { WorktreeState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { branchRefOf, setOwnRef, setSpareBranch, tipOf, workRefOf } from "../branch.ts";
import { publishWork } from "../close.ts";
import type { Git } from "../git.ts";
import { Publisher } from "../publisher.ts";
import { placeWorktrees } from "../snapshot.ts";
import { copyCommits } from "./commits.ts";

/** Gives a repository the branches that these closed worktrees of a pool's run would have had in it. Resolves to their names. */
export async function keepOnBranch(anywhere: Git, writer: RunWriter, worktrees: WorktreeState[], repository: string) {
  const { state, paths, secrets } = writer;
  await copyCommits(anywhere, state, { from: paths.checkpoints, to: repository });
  const git = anywhere.inRepository(repository);
  const place = await placeWorktrees(git, "");
  const names: string[] = [];
  for (const { agent, base, personsBase, closed } of worktrees) {
    const { commit = base, files = [], untracked = [] } = closed ?? {};
    const worktree = { ...place(writer, agent), base };
    const publisher = await Publisher.for(git, personsBase, [commit], secrets);
    const { wanted, hasMore } = await publishWork(publisher, { commit, files, untracked });
    // An imported copy of the run may have the name.
    const old = await tipOf(git, worktree);
    if (wanted && old && old !== wanted) names.push(await setSpareBranch(git, worktree, wanted));
    else if (wanted)
      await setOwnRef(git, worktree, branchRefOf(worktree), wanted).then(() => names.push(worktree.branch));
    if (wanted && !hasMore) continue;
    await setOwnRef(git, worktree, workRefOf(worktree), commit);
    names.push(workRefOf(worktree));
  }
  return names;
}
