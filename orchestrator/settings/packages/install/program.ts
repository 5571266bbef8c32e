import { randomBytes } from "node:crypto";
import { addAbortListener } from "node:events";
import { text } from "node:stream/consumers";
import { Child } from "../../../../system/child.ts";
import { UsageError } from "../../../../system/errors.ts";
import { checkSize } from "./tree.ts";

const SIZE_CHECK_MS = 2000;

/** Where one installation does its work. */
export interface InstallContext {
  /** Whatever is written here counts toward the limit on size. */
  folder: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

/** Runs git or npm for its output. It has no terminal and no input, so it cannot ask anything. */
export async function runProgram(
  command: string[],
  cwd: string,
  { folder, env, signal }: InstallContext,
): Promise<string> {
  signal.throwIfAborted();
  const child = new Child(`add${randomBytes(4).toString("hex")}`, command, {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const stopped = Promise.withResolvers<never>();
  using _ = addAbortListener(signal, () => stopped.reject(signal.reason));
  const watch = setInterval(() => checkSize(folder).catch(stopped.reject), SIZE_CHECK_MS);
  try {
    const { stdout } = child.process;
    const [output] = await Promise.race([Promise.all([stdout ? text(stdout) : "", child.exited]), stopped.promise]);
    if (child.process.exitCode === 0) return output;
    throw new UsageError(await child.describeExit(command[0]));
  } finally {
    clearInterval(watch);
    await child.end();
  }
}
