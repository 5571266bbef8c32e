import { accessSync, constants } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { type Checkout, type Git, GitError } from "../git.ts";
import { readOwnIgnoreFile } from "../own-ignore-file.ts";
import { tryTo } from "../try-to.ts";

const COMMIT_HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/** How git would commit in the person's own checkout. A worktree elsewhere might find other settings, or other hooks. */
export interface Person {
  /** As git's variables. */
  identity: NodeJS.ProcessEnv;
  hooksFolder: string;
  hasHooks: boolean;
  /** The text of their own list of files to ignore. */
  ignored: string;
}

export async function readPerson(anywhere: Git, checkout: Checkout, env: NodeJS.ProcessEnv): Promise<Person> {
  const git = anywhere.inCheckout(checkout).asPerson();
  const identity: NodeJS.ProcessEnv = {};
  for (const role of ["AUTHOR", "COMMITTER"]) {
    const ident = await git.run("var", `GIT_${role}_IDENT`).catch((error) => {
      if (!(error instanceof GitError)) throw error;
      throw new UsageError(
        'The commits would be yours, and git does not know who you are. Tell it: git config user.name "Your Name" && git config user.email you@example.com',
      );
    });
    [, identity[`GIT_${role}_NAME`], identity[`GIT_${role}_EMAIL`]] = /^(.*) <(.*)>/.exec(ident) ?? [];
  }
  const hooksFolder = resolve(checkout.root, await git.run("rev-parse", "--git-path", "hooks"));
  return {
    identity,
    hooksFolder,
    hasHooks: COMMIT_HOOKS.some((name) => tryTo(() => accessSync(join(hooksFolder, name), constants.X_OK))),
    ignored: await readOwnIgnoreFile(git, checkout.root, env),
  };
}
