import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Settings } from "../../settings/settings.ts";

export type Sandbox = NonNullable<Settings["sandbox"]> & { hidden: string[] };

/** The runtime starts in an empty folder, since it puts files of its own in the one that it starts in. */
const ENTER = `cd "$BROOD_CWD" && export TMPDIR="$BROOD_TMPDIR" && set -- "$BROOD_COMMAND" &&
unset BROOD_CWD BROOD_TMPDIR BROOD_COMMAND && exec bash -c "$1"`;

/** The sandbox runtime as a process of its own, since it installs signal handlers. */
export function sandboxCommand(settingsFile: string, script: string): [string, ...string[]] {
  const runtime = dirname(createRequire(import.meta.url).resolve("@anthropic-ai/sandbox-runtime"));
  return [process.execPath, join(runtime, "cli.js"), "--settings", settingsFile, "-c", script];
}

/** How to run a shell command so that it can write only in the checkout `root`, and where the settings allow. */
export async function inSandbox(
  { write, network, hidden }: Sandbox,
  { command, cwd, root, scratch }: { command: string; cwd: string; root: string; scratch: string },
) {
  const [start, temporary, file] = [join(scratch, "start"), join(scratch, "tmp"), join(scratch, "sandbox.json")];
  for (const folder of [start, temporary]) await mkdir(folder, { recursive: true });
  const own = [root, temporary];
  const settings = {
    network: { allowedDomains: network, deniedDomains: [] },
    filesystem: { allowWrite: [...own, ...write], denyWrite: [join(root, ".git")], denyRead: hidden },
  };
  await writeFile(file, JSON.stringify(settings));
  return {
    command: sandboxCommand(file, ENTER),
    cwd: start,
    variables: { BROOD_CWD: cwd, BROOD_TMPDIR: temporary, BROOD_COMMAND: command },
  };
}
