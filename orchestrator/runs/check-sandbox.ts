import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, UsageError } from "../../system/errors.ts";
import { sandboxCommand } from "../workspace/landing/sandbox.ts";

const TIMEOUT_MS = 60_000;
const CLOSED = {
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { allowWrite: [], denyWrite: [], denyRead: [] },
};
const REMEDY =
  "On Linux it needs bwrap, socat and rg on PATH (apt install bubblewrap socat ripgrep), and permission to make user " +
  "namespaces, which some containers and Ubuntu's AppArmor profile withhold. Or turn the sandbox off.";

/** Runs a command in a sandbox, to see that one can start. */
export async function checkSandbox(env: NodeJS.ProcessEnv): Promise<void> {
  const cwd = await mkdtemp(join(tmpdir(), "brood-sandbox-"));
  try {
    await writeFile(join(cwd, "settings.json"), JSON.stringify(CLOSED));
    const [node, ...args] = sandboxCommand("settings.json", "true");
    await promisify(execFile)(node, args, { cwd, env, timeout: TIMEOUT_MS });
  } catch (error) {
    const said = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
    throw new UsageError(`The sandbox cannot start: ${said.replace(/^Error: /, "")}\n${REMEDY}`);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
