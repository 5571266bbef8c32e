import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { isWithin } from "../../system/paths.ts";
import type { Bounds } from "./bounds.ts";

interface Options {
  network: string[];
  /** A folder of the sandbox's own, which is not writable from inside. */
  scratch: string;
  temporary: string;
}

const LOOPBACK = /^(localhost|127\.|\[?::1)/;

/** Runs outside. The sandbox's own programs are on the worker's PATH, which a command's need not be. */
const PREPARE = 'export BROOD_PATH="$PATH" PATH="$BROOD_OWN_PATH"; unset BROOD_OWN_PATH';

/** Runs inside, where the first four variables have been given other values. */
const ENTER = `export PATH="$BROOD_PATH" TMPDIR="$BROOD_TMPDIR" NO_PROXY="$BROOD_DIRECT" no_proxy="$BROOD_DIRECT"
set -- "$BROOD_COMMAND"; unset BROOD_COMMAND BROOD_PATH BROOD_TMPDIR BROOD_DIRECT; exec bash -c "$1"`;

/** Runs outside, with the files to remove as its arguments. */
const CLEAN_UP = 'status=$?; rm -f -- "$@"; exit $status';

/** A command reaches the sandbox through the environment, so that one command line serves them all. */
export async function openShell(bounds: Bounds, { network, scratch, temporary }: Options) {
  const { SandboxManager, getDefaultWritePaths } = await import("@anthropic-ai/sandbox-runtime");
  const unasked = getDefaultWritePaths().filter(
    (path) => !path.startsWith("/dev/") && !bounds.write.some((root) => isWithin(root, path) || isWithin(path, root)),
  );
  const strays = prepareRepositories(bounds);
  // The sandbox has a loopback of its own, for a command's own servers. The proxy leads to the machine's.
  const direct = network.some((host) => LOOPBACK.test(host)) ? "" : "localhost,127.0.0.1,::1";

  // The runtime mounts an empty file over each read-only path that is missing, and adds a list of its own for the
  // current folder. In a project those would break `git add`, vanish under other workers and outlive a killed one.
  // So it is told only of paths that exist, and is asked from a folder where it makes none.
  const readOnlyNow = () => [...bounds.frozen, ...unasked].filter((path) => existsSync(path));
  const configFor = (denyWrite: string[]): SandboxRuntimeConfig => ({
    network: { allowedDomains: network, deniedDomains: [] },
    filesystem: { allowWrite: bounds.write, denyWrite, denyRead: bounds.hidden, allowRead: bounds.read },
  });
  const build = async (readOnly: string[]) => ({
    readOnly,
    line: await from(scratch, () => SandboxManager.wrapWithSandbox(ENTER, "bash", configFor(readOnly))),
  });

  // With no host to reach, there is no need of the proxy and its processes.
  if (network.length > 0) await SandboxManager.initialize(configFor([]));
  let latest = Promise.resolve(await build(readOnlyNow()));

  return {
    async wrap(command: string): Promise<[string, ...string[]]> {
      const before = latest;
      const current = before.then((built) =>
        isDeepStrictEqual(built.readOnly, readOnlyNow()) ? built : build(readOnlyNow()),
      );
      latest = current.catch(() => before); // Only this command fails. The next one builds again.
      const variables = [`BROOD_COMMAND=${command}`, `BROOD_TMPDIR=${temporary}`, `BROOD_DIRECT=${direct}`];
      const script = [PREPARE, (await current).line, CLEAN_UP].join("\n");
      return [
        "env",
        ...variables,
        `BROOD_OWN_PATH=${process.env.PATH ?? ""}`,
        "bash",
        "-c",
        script,
        "sandbox",
        ...strays,
      ];
    },
    async close() {
      for (const path of strays) rmSync(path, { force: true });
      await SandboxManager.reset();
    },
  };
}

/**
 * Only what exists can be read-only, so each repository gets its hooks folder. It returns where a `commondir` would
 * send git elsewhere for its settings: an empty one breaks git, so that file is removed after each command instead.
 */
function prepareRepositories({ frozen, write }: Bounds): string[] {
  const hooks = frozen.filter((path) => path.endsWith("/.git/hooks") && write.some((root) => isWithin(root, path)));
  for (const folder of hooks) mkdirSync(folder, { recursive: true });
  return hooks.map((folder) => join(dirname(folder), "commondir")).filter((path) => !existsSync(path));
}

async function from<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  const before = process.cwd();
  process.chdir(folder);
  try {
    return await work();
  } finally {
    process.chdir(before);
  }
}
