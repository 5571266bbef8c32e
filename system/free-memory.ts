import { existsSync, readFileSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import { join } from "node:path";

interface Memory {
  free: number;
  total: number;
}

/** In bytes: of the machine, or of a container that has less left. Only Linux says how much of its cache it can give up. */
export function measureMemory(): Memory | undefined {
  if (process.platform !== "linux") return undefined;
  const machine = { free: freemem(), total: totalmem() };
  const limit = process.constrainedMemory();
  const cache = limit > 0 && limit < machine.total ? fileCacheOfGroup("/") : undefined;
  const free = cache === undefined ? machine.free : process.availableMemory() + cache;
  return free < machine.free ? { free, total: limit } : machine;
}

/** A control group counts cached files as used, and they fill any limit in time. `root` has `proc` and `sys`. */
export function fileCacheOfGroup(root: string): number | undefined {
  const groups = readFileSync(join(root, "proc/self/cgroup"), "utf8");
  const old = /^\d+:memory:(.*)$/m.exec(groups)?.[1];
  const mount = join(root, "sys/fs/cgroup", old === undefined ? "" : "memory");
  // A container may have its own group mounted at the top.
  const file = [old ?? /^0::(.*)$/m.exec(groups)?.[1] ?? "", ""]
    .map((group) => join(mount, group, "memory.stat"))
    .find((path) => existsSync(path));
  if (!file) return undefined;
  const sizes = readFileSync(file, "utf8").matchAll(/^(?:in)?active_file (\d+)$/gm);
  return sizes.reduce((sum, [, bytes]) => sum + Number(bytes), 0);
}
