import { tmpdir } from "node:os";
import { isLive, type RunSnapshot } from "../../state/snapshot.ts";
import { usersOf, worktreeNamed } from "../../state/tree.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { runEnvironment } from "../settings/models/provider-keys.ts";
import { repositoryOf } from "../workspace/checkout.ts";
import { Git, GitError } from "../workspace/git.ts";
import { type Owner, type PrunedBranch, pruneLanded } from "../workspace/landing/prune.ts";
import { readRun, type ServiceContext } from "./context.ts";

/** For the repository that `cwd` is in. */
export async function* pruneBranches(context: ServiceContext, cwd: string): AsyncGenerator<PrunedBranch> {
  const git = new Git({ run: "prune", cwd, env: runEnvironment(context.env, {}), scratch: tmpdir() });
  const repository = await repositoryOf(git).catch((error) => {
    if (!(error instanceof GitError)) throw error;
    throw new UsageError(`--branches needs a git repository, and ${cwd} is in none. (${messageOf(error)})`);
  });
  const stored = new Set((await context.store.list()).map(({ id }) => id));
  // Refs come in the order of their names, so one run at a time is enough.
  let latest: { id: string; snapshot: Promise<RunSnapshot> } | undefined;

  async function ownerOf(id: string, agent: string): Promise<Owner> {
    if (!stored.has(id)) return {};
    if (latest?.id !== id) latest = { id, snapshot: readRun(context, id) };
    const snapshot = await latest.snapshot.catch(messageOf);
    if (typeof snapshot === "string") return { busy: `run ${id} cannot be read (${snapshot})` };
    if (isLive(snapshot)) return { busy: `run ${id} is live` };
    const worktree = worktreeNamed(snapshot.run, agent);
    const isAtWork = worktree && (!worktree.files || usersOf(snapshot.run, worktree).some(({ ended }) => !ended));
    return isAtWork ? { busy: `agent ${agent} of run ${id} has not ended` } : { worktree };
  }

  yield* pruneLanded(git.inRepository(repository), repository, { isStored: (id) => stored.has(id), ownerOf });
}
