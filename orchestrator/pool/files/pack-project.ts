import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { isCheckout, isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { projectFolder } from "../../settings/project.ts";
import { holdsHome } from "../../workspace/checkpoints/folder.ts";
import { Git } from "../../workspace/git.ts";
import { readOwnIgnoreFile } from "../../workspace/own-ignore-file.ts";
import { findRoot } from "../../workspace/root.ts";
import { SNAPSHOT_MESSAGE } from "../../workspace/snapshot.ts";
import { commitTree } from "../../workspace/trees.ts";
import type { Sql } from "../sql.ts";
import { openStore, withFolder } from "./chunks.ts";
import { checkSize, readFiles } from "./project-files.ts";
import { sendObjects } from "./project-packs.ts";
import { readRepository } from "./project-repository.ts";
import type { SentProject } from "./sent-project.ts";

interface PackedProject {
  project: SentProject;
  /** Whether a machine will have this file, or some file in this folder. */
  travels(absolutePath: string): boolean;
  warnings: string[];
}

type Folder = { cwd: string; env: NodeJS.ProcessEnv };
type Send = (git: Git, order: Parameters<typeof sendObjects>[2]) => Promise<string[]>;

/** For the commit of a folder that has none. With a fixed date, the same files are the same commit. */
const NO_DATE = "1000000000 +0000";

/** Stores the project around `cwd` in the pool, as it is now. It writes nothing to the project or its repository. */
export const packProject = (sql: Sql, given: Folder) =>
  readProject(given, (git, order) => sendObjects(sql, git, order));

/** What would be sent of it. Nothing is. */
export async function surveyProject(given: Folder) {
  const { project, travels } = await readProject(given, async () => []);
  return { root: project.start.folder, travels };
}

async function readProject(given: Folder, send: Send): Promise<PackedProject> {
  const [cwd, env] = [realPath(given.cwd), runEnvironment(given.env, {})];
  const project = projectFolder(cwd);
  const root = await findRoot({ cwd, project }, env);
  if (holdsHome(root, env))
    throw new UsageError(
      `A pool is sent all of a run's folder, and ${root} holds your home. Run it in a project's folder.`,
    );

  return withFolder(tmpdir(), async (scratch) => {
    const anywhere = new Git({ run: "files", cwd: root, env, scratch });
    const store = openStore(join(scratch, "store"), scratch, env);
    const found = isCheckout(root) ? await readRepository(anywhere) : undefined;
    if (found) store.borrowFrom([found.repository]);
    const history = await found?.readHistory(store.git, scratch);
    const checkout = { root, gitDir: found?.gitDir ?? store.folder };
    const [files, ...rules] = await Promise.all([
      readFiles(anywhere, checkout, { objects: join(store.folder, "objects"), history }),
      readOwnIgnoreFile(anywhere, root, env),
      found && readFile(join(found.repository, "info/exclude"), "utf8").catch(() => ""),
    ]);
    const ignored = rules.join("\n");

    const { head } = found ?? {};
    const date = head?.date ?? NO_DATE;
    const dated = store.git.with({ GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
    const message = head ? SNAPSHOT_MESSAGE : "The files that a run was sent with";
    const base = files.tree === head?.tree ? head.commit : await commitTree(dated, files.tree, head?.commit, message);
    const { oldest = [base], isShallow, git = store.git } = history ?? {};
    const start = {
      head: head?.commit ?? base,
      base,
      isUncommitted: !head || undefined,
      oldest,
      isShallow,
      origin: found?.origin,
      folder: root,
    };

    const lines = (await git.run("rev-list", "--objects", base)).split("\n");
    checkSize(root, { objects: lines.length });
    const lineage = (history && !isShallow && oldest.at(-1)) || start.origin || root;
    const packs = await send(git, { lineage, lines, scratch });
    const below = (folder: string) => (isWithin(root, folder) ? relative(root, folder) : "");
    return {
      project: {
        start,
        branch: found ? found.branch : "main",
        project: below(project),
        cwd: below(cwd),
        packs,
        ignored,
      },
      travels: travelling(root, files.paths),
      warnings: [...(history?.warnings ?? []), ...files.warnings],
    };
  });
}

function travelling(root: string, files: string[]): (path: string) => boolean {
  const sent = new Set(["."]);
  for (const file of files) for (let up = file; !sent.has(up); up = dirname(up)) sent.add(up);
  // A link goes as a link, so what it leads to must go too.
  return (path) => existsSync(path) && sent.has(relative(root, realPath(path)) || ".") && isLinkSent(path);

  function isLinkSent(path: string): boolean {
    const named = join(realPath(dirname(path)), relative(dirname(path), path));
    return sent.has(relative(root, named) || ".");
  }
}
