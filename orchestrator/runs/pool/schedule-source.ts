import { tmpdir } from "node:os";
import { relative, resolve } from "node:path";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { findCheckout } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { NO_PROMPT } from "../../pool/schedules/clone.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { Git } from "../../workspace/git.ts";

const LOOK_MS = 5000;
/** By git's rule, all else is a path. */
const IS_REMOTE = /^[^/]*:/;

/** Where a schedule's runs get their files, and how that differs from what the person has here. */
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
  const own = root ? [root, origin && readRepoOr(origin, root)] : [];
  const isProjects = own.some((other) => other && placeOf(other) === placeOf(repo));

  const ref = given.ref ?? branch;
  if (ref === undefined && isProjects) throw new UsageError("This project is on no branch. Name one with --ref.");
  if (
    ref !== undefined &&
    (/^[-+]/.test(ref) || (await git.ask("check-ref-format", "--allow-onelevel", ref)) === undefined)
  )
    throw new UsageError(`--ref "${ref}" is not the name of a branch, a tag or a commit.`);
  warnings.push(...(await compare(git, { repo, ref }, isProjects && ref === branch)));

  const tracked = root && isProjects ? await git.records("ls-files", "-z") : [];
  const travels = (path: string) => {
    const name = relative(root ?? cwd, realPath(path));
    return tracked.some((file) => name === "" || file === name || file.startsWith(`${name}/`));
  };
  return { repo, ref, folder: root && isProjects ? relative(root, realPath(cwd)) : "", travels, warnings };
}

/** As it may be stored: with no credentials, and the same from any folder. */
export function readRepo(written: string, cwd: string): { repo: string; warnings: string[] } {
  // No error quotes it, since it may hold a password.
  const refusal = new UsageError("The repository must be a git URL or a path, with no password. Give one with --repo.");
  if (written.trim() === "" || shownName(written) !== written || /^(-|[\w+.-]+::)/.test(written)) throw refusal;
  if (!IS_REMOTE.test(written)) {
    const repo = realPath(resolve(cwd, written));
    return { repo, warnings: [`${repo} is a path, so only machines that have it can start a run.`] };
  }
  if (!/^[\w+.-]+:\/\//.test(written)) {
    if (/^[^/@]*:[^/]*@/.test(written)) throw refusal;
    return { repo: written, warnings: [] };
  }
  const url = URL.parse(written);
  // A slash in a password makes the rest of it a path.
  if (!url || /^[^/]*\/\/[^/@]*:[^/@]*\/.*@/.test(written)) throw refusal;
  // Over HTTP a token may stand in the place of the user's name.
  const secrets = { password: "", search: "", hash: "", ...(!url.protocol.includes("ssh") && { username: "" }) };
  const whole = url.href;
  if (Object.assign(url, secrets).href === whole) return { repo: written, warnings: [] };
  return {
    repo: url.href,
    warnings: [`The repository is stored as ${url.href}, with no login. Each machine uses its own.`],
  };
}

function readRepoOr(written: string, cwd: string): string | undefined {
  try {
    return readRepo(written, cwd).repo;
  } catch {
    return undefined;
  }
}

/** The same for a repository's HTTPS and SSH URLs. */
const placeOf = (repo: string) => repo.replace(/^(\w+:\/\/)?([^/]*@)?|\/?(\.git)?\/*$/g, "").replace(":", "/");

/** These are only warnings: a machine may reach what this one cannot, and a push may follow. */
async function compare(git: Git, { repo, ref = "HEAD" }: { repo: string; ref?: string }, isCheckedOut: boolean) {
  const signal = AbortSignal.timeout(LOOK_MS);
  let lines: string[];
  try {
    lines = await git.with(NO_PROMPT).until(signal).lines("ls-remote", "--", repo, ref);
  } catch (error) {
    const reason = signal.aborted ? `no answer in ${LOOK_MS / 1000} s` : messageOf(error);
    return [`${repo} cannot be read from here, so ${ref} was not checked: ${reason}`];
  }
  const names = [`refs/heads/${ref}`, `refs/tags/${ref}`, `refs/${ref}`, ref];
  const [tip] = lines.map((line) => line.split("\t")).find(([, name = ""]) => names.includes(name)) ?? [];
  if (!tip)
    return /^[\da-f]{7,}$/.test(ref)
      ? []
      : [`${ref} is not on ${repo}, so no run can start. Push it, or give another --ref.`];
  if (!isCheckedOut) return [];
  // The tip may not have been fetched, and then the last one that was must do.
  const known = [tip, `refs/remotes/origin/${ref}`];
  const ahead = await git.run("rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--not", ...known, "--");
  return ahead ? [`${ref} has commits that are not on ${repo}. The runs lack them until you push.`] : [];
}
