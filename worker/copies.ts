import { join, relative } from "node:path";
import { type Copies, originalOf, toOriginal } from "../protocol/copies.ts";
import { isWithin } from "../system/paths.ts";
import { realPath } from "../system/real-path.ts";
import type { Confinement } from "./tools/tool.ts";

/** Keeps the file tools of an agent in a worktree out of the original, and out of other agents' worktrees. */
export function withinOwnCopy(confinement: Confinement, copies: Copies): Confinement {
  const checkout = copies.own && originalOf(copies);
  if (!copies.own || !checkout) return confinement;
  const own = realPath(copies.own);
  const original = toOriginal(copies);
  return {
    ...confinement,
    checkWrite(path) {
      if (isWithin(own, path) || !isWithin(checkout, original(path))) return confinement.checkWrite(path);
      const meant = join(own, relative(checkout, original(path)));
      const advice = isWithin(own, realPath(meant))
        ? `You probably mean ${meant}`
        : `${meant} is a link that leads there.`;
      throw new Error(`You work in a worktree, and ${path} is outside it. Nothing was changed. ${advice}`);
    },
  };
}
