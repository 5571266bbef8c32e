import { cpSync, existsSync, lstatSync } from "node:fs";
import { join, relative } from "node:path";

/** Pi fetches these again, or does not need them. */
const BULK = ["npm", "git", "sessions"];

/**
 * Pi knows a project by its path, and a worktree has another. This extension has Pi judge the original in its place,
 * by Pi's own order: the user's extensions, the saved decisions, the default. To answer `project_trust` here would
 * overrule the first of those. Extensions come from the original too: a relative path or link leads nowhere in a copy.
 */
export const trustExtension = (
  original: string,
) => `import { DefaultPackageManager, ProjectTrustStore } from "@earendil-works/pi-coding-agent";

export default (pi) => {
  const original = ${JSON.stringify(original)};
  const { get } = ProjectTrustStore.prototype;
  ProjectTrustStore.prototype.get = function () {
    return get.call(this, original);
  };
  const { resolve } = DefaultPackageManager.prototype;
  DefaultPackageManager.prototype.resolve = async function (...args) {
    const { extensions } = await resolve.apply(Object.assign(Object.create(this), { cwd: original }), args);
    return { ...(await resolve.apply(this, args)), extensions };
  };
  pi.on("project_trust", (event, context) => {
    event.cwd = context.cwd = original;
    return { trusted: "undecided" };
  });
};
`;

/** A worktree lacks what git ignores, and many projects have it ignore `.pi`. */
export function copyIgnoredSettings(original: string, cwd: string): void {
  const settings = join(original, ".pi");
  if (!existsSync(settings)) return;
  cpSync(settings, join(cwd, ".pi"), {
    recursive: true,
    filter: (from, to) =>
      !BULK.includes(relative(settings, from)) && (lstatSync(to, { throwIfNoEntry: false })?.isDirectory() ?? true),
  });
}
