import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { UsageError } from "../../../system/errors.ts";
import { findCheckout } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { runEnvironment } from "../models/provider-keys.ts";
import type { Invocation } from "../sources.ts";
import { type Packed, packSettings } from "./pack.ts";

const GIT_MS = 30_000;
const MAX_LISTING_BYTES = 256 * 1024 * 1024;

/**
 * For a schedule, whose runs each start from a fresh clone. `commit` is the latest that this repository knows of what
 * will be cloned: a file that differs from it is sent as it is now. A clone that starts or connects to anything else than
 * was trusted here is refused. Without `commit` another project is cloned, which gets only the person's own set-up, and
 * no trust.
 */
export async function packForClone(invocation: Invocation, commit: string | undefined): Promise<Packed> {
  const root = findCheckout(realPath(invocation.cwd));
  if (!root || !commit) return packWithoutProject(invocation);
  const git = async (...args: string[]) => {
    const options = {
      cwd: root,
      env: runEnvironment(invocation.env, {}),
      timeout: GIT_MS,
      maxBuffer: MAX_LISTING_BYTES,
    };
    const listed = await promisify(execFile)("git", ["-c", "core.fsmonitor=false", ...args], options).catch(() => {
      throw new UsageError(`Git cannot compare your files with ${commit}. Run \`git fetch\`, and try again.`);
    });
    return new Set(listed.stdout.split("\0"));
  };
  const [there, changed] = await Promise.all([
    git("ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit),
    git("diff", "-z", "--name-only", "--no-renames", "--end-of-options", commit, "--"),
  ]);
  const travels = (path: string) => there.has(relative(root, path)) && !changed.has(relative(root, path));
  return packSettings(invocation, { travels, isCloned: true });
}

async function packWithoutProject({ cwd, flags, env }: Invocation): Promise<Packed> {
  const empty = await mkdtemp(join(tmpdir(), "brood-settings-"));
  try {
    await mkdir(join(empty, ".brood"));
    const config = flags.config === undefined ? undefined : resolve(cwd, flags.config);
    // The clone may define the agent.
    const { agent, ...rest } = flags;
    const packed = await packSettings({ cwd: empty, flags: { ...rest, config }, env }, { travels: () => false });
    return { ...packed, flags: { ...packed.flags, ...(agent !== undefined && { agent }) } };
  } finally {
    await rm(empty, { recursive: true, force: true });
  }
}
