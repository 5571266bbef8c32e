import { mkdir, realpath, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Start } from "../../../protocol/worktree-events.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { Git } from "../../workspace/git.ts";
import type { Sql } from "../sql.ts";
import { addPacks } from "./pack-cache.ts";
import type { SentProject } from "./sent-project.ts";

/** Whatever the machine's own git is set to, files come out as they were sent, and an agent can commit. */
const CONFIG = `[core]
repositoryFormatVersion = 0
bare = false
autocrlf = false
[user]
name = Brood
email = brood@localhost
[commit]
gpgSign = false
[gc]
auto = 0
[maintenance]
auto = false
[filter "lfs"]
clean =
smudge =
process =
required = false
`;

export interface CheckedOut {
  root: string;
  project: string;
  cwd: string;
  start: Start;
}

/** Makes a repository in `folder`, with the sender's last commit as its `HEAD` and the rest uncommitted. */
export async function checkOutProject(
  sql: Sql,
  { start, branch, packs, ignored = "", ...sent }: SentProject,
  { folder, cache, env }: { folder: string; cache?: string; env: NodeJS.ProcessEnv },
): Promise<CheckedOut> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // Some tools name a project by its folder.
  const root = join(await realpath(folder), "checkout", basename(start.folder));
  const gitDir = join(root, ".git");
  const { head, base, oldest, isShallow } = start;
  for (const name of ["refs", "info"]) await mkdir(join(gitDir, name), { recursive: true });
  const files = {
    config: CONFIG,
    "info/exclude": ignored,
    HEAD: branch ? `ref: refs/heads/${branch}\n` : `${head}\n`,
    "packed-refs": `${base} refs/brood-start\n${branch ? `${head} refs/heads/${branch}\n` : ""}`,
    ...(isShallow && { shallow: `${oldest.join("\n")}\n` }),
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(gitDir, name), text);
  await addPacks(sql, packs, gitDir, cache);

  const git = new Git({ run: "files", cwd: root, env: runEnvironment(env, {}), scratch: folder }).inCheckout({
    root,
    gitDir,
  });
  await git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", base);
  if (base !== head) await git.run("read-tree", "--reset", head);
  const [project, cwd] = [join(root, sent.project), join(root, sent.cwd)];
  // This is what makes a folder inside a checkout a project, and git may have had nothing of it to send.
  if (project !== root) await mkdir(join(project, ".brood"), { recursive: true });
  await mkdir(cwd, { recursive: true });
  return { root, project, cwd, start };
}
