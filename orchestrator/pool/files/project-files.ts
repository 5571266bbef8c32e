import { basename } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import { statsOf } from "../../workspace/fingerprint.ts";
import type { Checkout, Git } from "../../workspace/git.ts";
import { entriesOf, filtersOf, SUBMODULE } from "../../workspace/trees.ts";
import { tryTo } from "../../workspace/try-to.ts";
import { WorkingFiles } from "../../workspace/working-files.ts";

const MAX_BYTES = 1_000_000_000;
/** A larger folder has no checkpoints, and so could not move. */
const MAX_FILES = 200_000;
const MAX_OBJECTS = 1_000_000;

/** A checkout's files as a tree, whose new objects are written to the folder `objects`, and what that tree lacks. */
export function readFiles(anywhere: Git, checkout: Checkout, to: { objects: string; history?: { bytes: number } }) {
  const { root } = checkout;
  const variables = { GIT_OBJECT_DIRECTORY: to.objects };
  return WorkingFiles.use(
    anywhere,
    checkout,
    async (files) => {
      const { git } = files;
      const [untracked, changed] = await Promise.all([
        files.untracked(),
        git.records("diff-files", "-z", "--name-only"),
      ]);
      checkSize(root, { files: untracked.length });
      checkSize(root, { history: to.history?.bytes, uncommitted: sizesOf(root, [...untracked, ...changed]) });

      const tree = await files.read();
      const entries = await entriesOf(git, tree, () => true);
      checkSize(root, { files: entries.length });
      const paths = entries.flatMap(([path, { mode }]) => (mode === SUBMODULE ? [] : path));
      const submodules = entries.flatMap(([path, { mode }]) => (mode === SUBMODULE ? path : []));
      const named = paths.some((path) => basename(path) === ".gitattributes")
        ? paths.filter((path) => path.isWellFormed())
        : [];
      const filters = named.length > 0 ? await filtersOf(git, named) : [];
      const filtered = (isMeant: (filter: string) => boolean) =>
        named.filter((_, index) => isMeant(filters[index] ?? ""));
      const warnings: [string, string[]][] = [
        ["Submodules are not sent, and are empty folders in the pool", submodules],
        ["Repositories inside the project are not sent", untracked.filter((path) => path.endsWith("/"))],
        ["These files cannot be read, and go as they were last staged or not at all", files.unreadable],
        [
          "The content of files in Git LFS is not sent, so agents see their pointers",
          filtered((filter) => filter === "lfs"),
        ],
        [
          "These files have a git filter, and go as git stores them",
          filtered((filter) => !/^(lfs|unspecified|unset|set)$/.test(filter)),
        ],
      ];
      return {
        tree,
        paths,
        warnings: warnings.flatMap(([text, some]) => (some.length > 0 ? `${text}: ${namesOf(some)}` : [])),
      };
    },
    variables,
  );
}

function sizesOf(root: string, paths: string[]): [path: string, bytes: number][] {
  const sizes: [string, number][] = [];
  for (const path of paths) tryTo(() => sizes.push([path, statsOf(root, path)?.size ?? 0]));
  return sizes;
}

interface Size {
  files?: number;
  objects?: number;
  history?: number;
  uncommitted?: [path: string, bytes: number][];
}

export function checkSize(root: string, { files = 0, objects = 0, history = 0, uncommitted = [] }: Size): void {
  const refuse = (why: string) =>
    new UsageError(`The project in ${root} is too large for a pool, so nothing was sent: ${why}`);
  const shallow = "Send it from a shallow clone: git clone --depth 1";
  const count = (number: number) => number.toLocaleString("en");
  if (files > MAX_FILES)
    throw refuse(`it has over ${count(MAX_FILES)} files. Have git ignore those that the run does not need.`);
  if (objects > MAX_OBJECTS) throw refuse(`its history has over ${count(MAX_OBJECTS)} git objects. ${shallow}`);
  const bytes = uncommitted.reduce((sum, [, size]) => sum + size, history);
  if (bytes <= MAX_BYTES) return;
  const largest = uncommitted.toSorted(([, a], [, b]) => b - a).slice(0, 3);
  const remedy =
    history > bytes / 2
      ? `Most of that is its history. ${shallow}`
      : `Have git ignore what the run does not need. The largest uncommitted files are: ${namesOf(largest.map(([path]) => path))}`;
  throw refuse(`it has ${count(Math.ceil(bytes / 1e6))} MB, and the limit is 1 GB. ${remedy}`);
}
