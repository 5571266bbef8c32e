import { hash } from "node:crypto";
import type { Start } from "../../../protocol/worktree-events.ts";
import { repositoryOf } from "../checkout.ts";
import type { Git } from "../git.ts";
import { objectOf } from "../trees.ts";
import { lackedAmong, lackedBy } from "./objects.ts";

/** The same for a repository's HTTPS and SSH URLs. */
export const placeOf = (url: string) => url.replace(/^(\w+:\/\/)?([^/]*@)?|(\.git)?\/*$/g, "").replace(":", "/");

/** It is a digest, since a URL may hold a password. */
export async function originOf(git: Git): Promise<string | undefined> {
  const url = await git.ask("config", "--get", "remote.origin.url");
  return url && hash("sha256", placeOf(url)).slice(0, 16);
}

/** Whether a checkout has some of the history that a run was sent with, or the same origin. `pooled` has that history. */
export async function isSameProject(git: Git, pooled: Git, { head, oldest, origin }: Start): Promise<boolean> {
  const commits = [...new Set([head, ...oldest])];
  if ((await lackedBy(git, await repositoryOf(git), commits)).size < commits.length) return true;
  if (origin && origin === (await originOf(git))) return true;
  const own = await objectOf(git, "HEAD");
  return own !== undefined && (await lackedAmong(pooled, [own])).size === 0;
}
