import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import type { Git } from "../../workspace/git.ts";
import type { Recipe } from "./schedule.ts";

/** Nobody is there to answer. A `Git` has no terminal either, on which ssh could ask. */
export const NO_PROMPT = { GIT_TERMINAL_PROMPT: "0", GCM_INTERACTIVE: "never", SSH_ASKPASS_REQUIRE: "never" };

/** `name` may be a person's, and is never taken for an option. */
export const findCommit = (git: Git, name: string) =>
  git.ask("rev-parse", "--quiet", "--verify", "--end-of-options", `${name}^{commit}`);

/** Clones into `root`, and resolves to the run's folder there. */
export async function cloneFresh(outside: Git, root: string, { repo, ref, folder }: Recipe): Promise<string> {
  await outside.with(NO_PROMPT).run("clone", "--quiet", "--no-checkout", "--origin=origin", "--", repo, root);
  const git = outside.with(NO_PROMPT, root);
  if (ref === undefined) {
    if (!(await findCommit(git, "HEAD")))
      throw new UsageError("The repository has no default branch. Add the schedule with --ref.");
    await git.run("reset", "--quiet", "--hard");
  } else {
    const branch = ref.replace(/^refs\/heads\//, "");
    const tip = await findCommit(git, `refs/remotes/origin/${branch}`);
    // A clone has the branches and tags. Any other ref must be asked for.
    const fetch = () => git.run("fetch", "--quiet", "--", "origin", ref).then(() => "FETCH_HEAD");
    const commit = tip ?? (await findCommit(git, ref)) ?? (await fetch());
    await git.run(
      "checkout",
      "--quiet",
      "--force",
      ...(tip && branch !== "HEAD" ? ["-B", branch] : ["--detach"]),
      commit,
      "--",
    );
  }
  const cwd = join(root, folder);
  if (!existsSync(cwd)) throw new UsageError(`The clone has no folder ${folder}, in which the schedule was added.`);
  return cwd;
}
