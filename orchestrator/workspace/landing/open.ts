import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import ms from "ms";
import { lockExclusively } from "../../../system/database.ts";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import type { Settings } from "../../settings/settings.ts";
import type { RunPaths } from "../../store/folders.ts";
import { checkoutOf, repositoryOf } from "../checkout.ts";
import { Git } from "../git.ts";
import { Committer } from "./committer.ts";
import type { Landing } from "./land-work.ts";
import { readPerson } from "./person.ts";
import { Processes } from "./processes.ts";
import { Target } from "./target.ts";

const POLL_MS = 50;
const MAX_WAIT_MS = 30 * 60_000;
/** For a hook or a check, where the settings give commands no limit. */
const MAX_COMMAND_MS = 24 * 60 * 60_000;

interface LandingOptions {
  run: string;
  mark: string;
  paths: RunPaths;
  /** The run's, in the person's checkout. */
  cwd: string;
  /** The top of that, for an imported run, whose own folder may not be here. */
  root?: string;
  settings: Settings;
  branch: string;
  verify?: string;
  signal: AbortSignal;
  warn(message: string): void;
}

/** Checks all that can be checked before a commit, lends `use` the means to make them, and leaves nothing behind. */
export async function withLanding(options: LandingOptions, use: (landing: Landing) => Promise<void>): Promise<void> {
  const { paths, cwd, settings, branch, verify, signal, warn } = options;
  const { toolEnv: env, secrets, worktreeSetup: setUp } = settings;
  const [mark, folder] = [`landing_${options.mark}`, join(realPath(paths.run), "landing")];
  const anywhere = new Git({ run: mark, cwd, env, scratch: join(folder, "scratch") });
  const release = await takeTurn(options);
  try {
    const checkout = await checkoutOf(anywhere, { cwd: options.root ?? cwd });
    const inCheckout = anywhere.inCheckout(checkout);
    const repository = await repositoryOf(inCheckout);
    // No signal stops its git, so that a branch which has moved is always reported as that.
    const target = await Target.open(inCheckout, repository, branch, warn);
    const person = await readPerson(anywhere, checkout, env);
    const sandbox = settings.sandbox ? { ...settings.sandbox, hidden: [paths.store] } : undefined;
    if (sandbox && person.hasHooks)
      warn("Your git hooks run outside the sandbox, as for any commit of yours, on files that the agents wrote.");

    const git = inCheckout.until(signal);
    const timeoutMs = settings.agents.get("lead")?.timeouts.tool ?? MAX_COMMAND_MS;
    const processes = new Processes({ mark, env, timeoutMs, secrets, signal });
    const where = { git, repository, folder, subfolder: relative(checkout.root, realPath(cwd)) };
    const committer = new Committer({ ...where, person, processes, setUp, verify, sandbox, signal });
    const clearAway = () => processes.endAll().then(() => committer.remove());
    await clearAway();
    try {
      await use({ git, target, committer, secrets });
    } finally {
      await clearAway().catch((error) => warn(`The worktree in ${folder} could not be removed: ${error.message}`));
    }
  } finally {
    release();
  }
}

/** One at a time for each run, so whatever has the run's mark or lies in its folder is left from one that was killed. */
async function takeTurn({ run, paths, signal, warn }: LandingOptions): Promise<() => void> {
  for (let waited = 0; waited < MAX_WAIT_MS; waited += await sleep(POLL_MS, POLL_MS, { signal })) {
    const release = lockExclusively(join(paths.run, "landing.lock"), 0);
    if (release) return release;
    if (waited === 0) warn(`Another process is committing the work of run ${run}. This one waits for it.`);
  }
  throw new UsageError(`That process has not ended in ${ms(MAX_WAIT_MS)}, so nothing was committed. Try again later.`);
}
