import { tmpdir } from "node:os";
import { relative } from "node:path";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { findCheckout } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { findCommit, NO_PROMPT } from "../../pool/schedules/clone.ts";
import { readRepo } from "../../pool/schedules/repo.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { Git } from "../../workspace/git.ts";
import { placeOf } from "../../workspace/travel/same-project.ts";

const LOOK_MS = 5000;

/**
 * Where a schedule's runs get their files, and how that differs from what the person has here. `commit` is the latest
 * that is known here of what will be cloned. There is none if that is another project.
 */
export async function findSource(cwd: string, given: { repo?: string; ref?: string }, env: NodeJS.ProcessEnv) {
  const root = findCheckout(realPath(cwd));
  const git = new Git({ run: "schedule", cwd: root ?? cwd, env: runEnvironment(env, {}), scratch: tmpdir() });
  const origin = root && (await git.ask("config", "--get", "remote.origin.url"));
  const branch = root && (await git.ask("symbolic-ref", "--quiet", "HEAD"))?.replace("refs/heads/", "");
  const written = given.repo ?? origin;
  if (written === undefined)
    throw new UsageError(
      "Each run starts from a fresh clone, and this project has no origin. Name a repository with --repo.",
    );
  const { repo, warnings } = readRepo(written, given.repo === undefined ? (root ?? cwd) : cwd);
  const isOrigin = origin !== undefined && placeOf(origin) === placeOf(written);
  const ref = given.ref ?? branch;
  if (ref === undefined && isOrigin) throw new UsageError("This project is on no branch. Name one with --ref.");
  if (ref !== undefined) await checkRef(git, ref);

  const { tip, warning } = await lookUp(git, repo, ref ?? "HEAD");
  if (warning) warnings.push(warning);
  // The tip may not have been fetched, or the ref not pushed.
  const nearest = isOrigin || repo === root ? [`refs/remotes/origin/${ref}`, ref, "HEAD"] : [];
  const commit = root && (await firstKnown(git, [tip, ...nearest]));
  if (!root || !commit) {
    warnings.push(
      `This folder has no commit of ${repo} at that ref, so the runs get only your own settings, and nothing in the clone is trusted.`,
    );
    return { repo, ref, folder: "", files: new Set<string>(), warnings };
  }
  if (ref === branch && (await git.run("rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--not", commit, "--")))
    warnings.push(`${ref} has commits that are not on ${repo}. The runs lack them until you push.`);
  const paths = await git.records("ls-tree", "-r", "-z", "--name-only", commit);
  const files = new Set(paths.map((path) => `${root}/${path}`));
  return { repo, ref, folder: relative(root, realPath(cwd)), commit, files, warnings };
}

async function checkRef(git: Git, ref: string): Promise<void> {
  if (/^[-+]/.test(ref) || (await git.ask("check-ref-format", "--allow-onelevel", ref)) === undefined)
    throw new UsageError(`--ref "${ref}" is not the name of a branch, a tag or a commit.`);
}

async function firstKnown(git: Git, names: (string | undefined)[]): Promise<string | undefined> {
  for (const name of names) {
    const commit = name && (await findCommit(git, name));
    if (commit) return commit;
  }
}

/** It refuses nothing: a machine may reach what this one cannot, and a push may follow. */
async function lookUp(git: Git, repo: string, ref: string): Promise<{ tip?: string; warning?: string }> {
  const signal = AbortSignal.timeout(LOOK_MS);
  try {
    const lines = await git.with(NO_PROMPT).until(signal).lines("ls-remote", "--", repo, ref);
    const names = [`refs/heads/${ref}`, `refs/tags/${ref}`, `refs/${ref}`, ref];
    const [tip] = lines.map((line) => line.split("\t")).find(([, name = ""]) => names.includes(name)) ?? [];
    if (tip || /^[\da-f]{7,}$/.test(ref)) return { tip: tip ?? ref };
    return { warning: `${ref} is not on ${repo}, so no run can start. Push it, or give another --ref.` };
  } catch (error) {
    const reason = signal.aborted ? `no answer in ${LOOK_MS / 1000} s` : messageOf(error);
    return { warning: `${repo} cannot be read from here, so ${ref} was not checked: ${reason}` };
  }
}
