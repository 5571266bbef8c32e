import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Git } from "./git.ts";

/** The rules of the person's own ignore file, which git adds to those of the checkout in `root`. */
export async function readOwnIgnoreFile(git: Git, root: string, env: NodeJS.ProcessEnv): Promise<string> {
  const file =
    (await git.ask("config", "--type=path", "core.excludesFile")) ??
    join(env.XDG_CONFIG_HOME || join(env.HOME ?? homedir(), ".config"), "git/ignore");
  return readFile(resolve(root, file), "utf8").catch(() => "");
}
