import { resolve } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { shownName } from "../../../system/text/shown-name.ts";

/** By git's rule, all else is a path. */
const IS_REMOTE = /^[^/]*:/;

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
