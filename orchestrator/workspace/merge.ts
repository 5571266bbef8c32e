import { readFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import type { EventOf } from "../../protocol/events.ts";
import type { WorktreeState } from "../../state/state.ts";
import { messageOf, StoreError, UsageError } from "../../system/errors.ts";
import { realPath } from "../../system/real-path.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { applyChanges, finishChanges, PartlyApplied } from "./apply.ts";
import type { FileChange } from "./apply-plan.ts";
import { ChangedMeanwhile } from "./apply-steps.ts";
import { currentWork } from "./branch.ts";
import { checkoutOf, type Workplace } from "./checkout.ts";
import { fingerprintOf, statsOf } from "./fingerprint.ts";
import { type Git, recordsIn } from "./git.ts";
import { namesOf } from "./names.ts";
import { ABSENT, type Difference, differences, EXECUTABLE, mergeTrees, overlay, renames, SUBMODULE } from "./trees.ts";
import { WorkingFiles } from "./working-files.ts";

/** Each is for one more save that came in between. */
const MAX_TRIES = 4;

export interface MergeRequest {
  worktree: WorktreeState;
  into: Workplace;
  /** Paths that it must not change. */
  frozen: string[];
  /** The call that asks for it, which takes effect once however often it is replayed. */
  toolCallId?: string;
  /** How far the work is known to be merged, where the journal does not say. */
  mergedUpTo?: string;
}

export type Merged = Pick<EventOf<"changes.merged">, "files" | "skipped" | "copied">;

/**
 * Applies what an agent has changed, since its start or its last merge, to a workplace's files. The merge is made
 * among git's objects first, so a conflict changes nothing, and the same merge again changes nothing more.
 */
export async function mergeWorktree(
  git: Git,
  writer: RunWriter,
  request: MergeRequest,
  signal: AbortSignal,
): Promise<Merged> {
  const { worktree, into, frozen, toolCallId } = request;
  for (const intent of [...writer.state.applying.values()])
    if (intent.outcome.into === into.worktree?.branch) await finishChanges(writer, intent);
  const earlier = toolCallId && worktree.merges.find((merge) => merge.toolCallId === toolCallId);
  if (earlier) return { ...earlier, files: [...earlier.files], skipped: earlier.skipped && [...earlier.skipped] };

  const { gitDir, root } = await checkoutOf(git, into);
  const commit = await currentWork(git, worktree);
  const base = await baseOf(git.inRepository(worktree.repository), request);
  // The agent's folder still has the files that it only stopped tracking.
  const theirs = await overlay(git.inRepository(worktree.repository), commit, base, worktree.closed?.untracked ?? []);
  const { cwd, project } = writer.state.started;
  const projectFolder = join(realPath(into.cwd), relative(cwd, project));

  const mergeOnce = async (files: WorkingFiles): Promise<Merged> => {
    const { changes, skipped, ours } = await changesFor(files, root, {
      base,
      theirs,
      privateFiles: worktree.closed?.privateFiles,
    });
    const closed = frozen.map((path) => `${realPath(path)}/`);
    const barred = changes.find(({ path }) => closed.some((folder) => folder.startsWith(`${join(root, path)}/`)));
    if (barred) throw new UsageError(`The sandbox keeps ${shownName(barred.path)} read-only`);
    const folder = join(writer.paths.kept, `before-merge-${writer.state.seq}`);
    const replaced = changes.flatMap(({ path, change }) => (change === "added" ? [] : path));
    const paths = await copyFiltered(files, root, ours, replaced, folder);
    const merged = {
      files: changes.map(({ path, change }) => ({ path: relative(projectFolder, join(root, path)), change })),
      skipped: skipped.length > 0 ? skipped : undefined,
      copied: paths.length > 0 ? { folder, paths } : undefined,
    };
    const facts = { agent: worktree.agent, by: "agent", commit, toolCallId, into: into.worktree?.branch } as const;
    const outcome = { type: "changes.merged", ...facts, ...merged } as const;
    await applyChanges(writer, { root, cwd: realPath(into.cwd), changes, outcome }, signal);
    return merged;
  };

  for (let tries = 1; ; tries++) {
    try {
      return await WorkingFiles.use(git, { root, gitDir }, mergeOnce);
    } catch (error) {
      if (error instanceof ChangedMeanwhile && tries < MAX_TRIES) continue;
      if (error instanceof PartlyApplied || error instanceof StoreError) throw error;
      throw new UsageError(
        `${messageOf(error).replace(/\.$/, "")}, so nothing was changed. The work is kept: \`git diff ${base} ${commit}\` shows it.`,
      );
    }
  }
}

/** What the agent's files were before the changes that are still to be merged. */
async function baseOf(git: Git, { worktree, into, mergedUpTo }: MergeRequest): Promise<string> {
  const last = worktree.merges.findLast((merge) => merge.into === into.worktree?.branch);
  let base = last?.commit ?? mergedUpTo ?? worktree.base;
  for (const { seq, from, paths } of worktree.divergences)
    if (seq > (last?.seq ?? 0)) base = await overlay(git, base, from, [...paths]);
  return base;
}

type NamedChange = FileChange & Merged["files"][number];

async function changesFor(
  files: WorkingFiles,
  root: string,
  { base, theirs, privateFiles = [] }: { base: string; theirs: string; privateFiles?: string[] },
): Promise<{ changes: NamedChange[]; skipped: string[]; ours: string }> {
  const { git } = files;
  // Also those that git has come to ignore here.
  let ours = await files.read((await differences(git, base, theirs)).map(({ path }) => path));
  for (let tries = 1; ; tries++) {
    const merged = await mergeTrees(git, base, ours, theirs);
    if (merged.conflicts.length > 0) throw new UsageError(`The merge has a conflict in ${namesOf(merged.shown)}`);
    const all = await differences(git, ours, merged.tree);
    const odd = all.filter(({ path }) => !path.isWellFormed()).map(({ path }) => path);
    if (odd.length > 0) throw new UsageError(`The merge cannot write a name that is not UTF-8: ${namesOf(odd)}`);

    // The fingerprints come first. If the files then still make the same tree, they are of what the merge was made for.
    const found = new Map(all.map(({ path }) => [path, fingerprintOf(root, path)]));
    const checked = await files.read([...found.keys()]);
    const [moved] = (await differences(git, ours, checked)).filter(({ path }) => found.has(path));
    if (moved && tries === MAX_TRIES) throw new ChangedMeanwhile(moved.path);
    if (moved) {
      ours = checked;
      continue;
    }

    // A submodule's commit is in no file, and a file that a sparse checkout leaves out cannot be removed.
    const isOutOfReach = ({ path, before, after }: Difference) =>
      after.mode === SUBMODULE || (after.mode === ABSENT && (before.mode === SUBMODULE || !found.get(path)));
    const reachable = all.filter((difference) => !isOutOfReach(difference));
    const written = reachable.flatMap(({ path, after }) => (after.mode === ABSENT ? [] : path));
    const withNewAttributes = reachable.some(({ path }) => basename(path) === ".gitattributes");
    const sources = await files.checkOut(merged.tree, written, { withNewAttributes });
    const origins = await renames(git, ours, merged.tree);
    const changes = reachable.map(({ path, before, after }): NamedChange => {
      const change = after.mode === ABSENT ? "deleted" : before.mode === ABSENT ? "added" : "modified";
      const origin = origins.get(path);
      return {
        path,
        change,
        before: found.get(path),
        source: change === "deleted" ? undefined : join(sources, path),
        executable: before.mode === after.mode || change === "added" ? undefined : after.mode === EXECUTABLE,
        mask: privateFiles.includes(path) ? 0o700 : origin ? maskOf(root, origin, path) : undefined,
      };
    });
    return { changes, skipped: all.filter(isOutOfReach).map(({ path }) => path), ours };
  }
}

/** A file that is moved is opened to nobody who could not reach and read it before. */
function maskOf(root: string, from: string, to: string): number | undefined {
  const mode = statsOf(root, from)?.mode;
  let mask = mode && 0o700 | (mode & 0o066) | ((mode & 0o044) >> 2);
  for (let up = dirname(from); up !== "." && !to.startsWith(`${up}/`); up = dirname(up))
    mask &&= mask & (0o700 | (((statsOf(root, up)?.mode ?? 0) & 0o011) * 7));
  return mask;
}

/** A filter may keep part of a file from git, as one that strips a notebook's outputs does. Returns the files copied. */
async function copyFiltered(files: WorkingFiles, root: string, tree: string, paths: string[], to: string) {
  const present = paths.filter((path) => statsOf(root, path)?.isFile());
  const answers = recordsIn(await files.git.bytes(present.join("\0"), "check-attr", "-z", "--stdin", "filter"));
  const filtered = present.filter((_, index) => answers[3 * index + 2] !== "unspecified");
  const known = await files.checkOut(tree, filtered);
  const partial = filtered.filter((path) => !readFileSync(join(root, path)).equals(readFileSync(join(known, path))));
  for (const path of partial) await cp(join(root, path), join(to, path));
  return partial;
}
