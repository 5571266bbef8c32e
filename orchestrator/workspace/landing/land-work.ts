import type { Secrets } from "../../../protocol/secrets.ts";
import type { Git } from "../git.ts";
import { differences } from "../trees.ts";
import type { Committer } from "./committer.ts";
import { findEarlier, holdsAll } from "./earlier.ts";
import { commitMessage, type Story } from "./message.ts";
import { checkSecrets, nextTree } from "./next-tree.ts";
import type { Target } from "./target.ts";
import { LeftOut, type Work } from "./work.ts";

/** Each try is lost to a commit of someone else's, who may have a long list too. */
const MAX_TRIES = 100;

export interface Landing {
  /** In the person's checkout. */
  git: Git;
  target: Target;
  committer: Committer;
  secrets: Secrets;
}

export interface Landed {
  /** `present` work was there already. `unchanged` is work that leaves nothing for a commit to show. */
  outcome: "committed" | "present" | "unchanged";
  commit: string;
  /** Absent when there is no branch yet, and `HEAD` has the work. */
  branch?: string;
  files: number;
  notes: string[];
}

/** Commits what the branch lacks of one work, or throws `LeftOut`. The branch moves last, and only if all went well. */
export async function landWork(
  { git, target, committer, secrets }: Landing,
  work: Work,
  { story, variables }: { story: Story; variables: NodeJS.ProcessEnv },
): Promise<Landed> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const tip = await target.tip();
    const earlier = await findEarlier(git, work, tip);
    const present = { outcome: "present", commit: tip.commit, branch: tip.branch, files: 0 } as const;
    if (earlier[0] && holdsAll(work, earlier[0])) return { ...present, commit: earlier[0].commit, notes: [] };
    const { tree, notes } = await nextTree(git, work, { tip, earlier });
    if ((await differences(git, tip.commit, tree)).length === 0) {
      const isEmpty = notes.length > 0 || !work.worktree.files?.length;
      return { ...present, outcome: isEmpty ? "unchanged" : "present", notes };
    }
    await checkSecrets(git, tip, tree, secrets);
    const message = commitMessage(story, work.trailer, earlier.length > 0, secrets);
    const commit = await committer.commit(tip.commit, tree, message, variables);
    if ((await differences(git, tree, commit)).length > 0) {
      await checkSecrets(git, tip, commit, secrets);
      notes.push(...(await committer.checkHooksChanges(tip.commit, tree, commit)));
    }
    await committer.verify(commit, variables);
    const files = (await differences(git, tip.commit, commit)).length;
    if (await target.advance(tip, commit)) return { outcome: "committed", commit, branch: target.name, files, notes };
  }
  throw new LeftOut("rejected", `someone else moved ${target.name} each of the ${MAX_TRIES} times that it was tried`);
}
