import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../protocol/assignment.ts";
import { realPath } from "../system/real-path.ts";
import { type Bounds, checkRead, checkWrite } from "./sandbox/bounds.ts";
import { frozenPaths } from "./sandbox/frozen.ts";
import { openShell } from "./sandbox/shell.ts";
import type { Confinement } from "./tools/tool.ts";

interface Where {
  cwd: string;
  baseFolder?: string;
  runFolder: string;
  outputFolder: string;
  /** Files that Brood itself runs or trusts, such as extensions. */
  frozen?: string[];
}

/**
 * Holds commands and file tools to the same bounds. A process can have one sandbox at a time, and must do nothing
 * with relative paths until this resolves.
 */
export async function confine(sandbox: Sandbox, where: Where): Promise<Confinement & { close(): Promise<void> }> {
  await mkdir(where.outputFolder, { recursive: true, mode: 0o700 });
  // It lies with the run, so what a killed worker leaves goes when the run is pruned.
  const scratch = realPath(await mkdtemp(join(where.runFolder, "sandbox-")));
  const temporary = join(scratch, "tmp");
  await mkdir(temporary);

  const write = sandbox.write.map(realPath);
  const bounds: Bounds = {
    write: [...write, temporary],
    read: [realPath(where.outputFolder)],
    hidden: sandbox.hidden.map(realPath),
    frozen: [
      ...(await frozenPaths(write, [where.cwd, where.baseFolder ?? where.cwd].map(realPath))),
      ...(where.frozen ?? []),
    ].map(realPath),
  };
  const shell = await openShell(bounds, { network: sandbox.network, scratch, temporary });
  return {
    shell: shell.wrap,
    checkRead: (path) => checkRead(bounds, path),
    checkWrite: (path) => checkWrite(bounds, path),
    async close() {
      await shell.close();
      await rm(scratch, { recursive: true, force: true });
    },
  };
}
