import { randomUUID } from "node:crypto";
import { existsSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Draft, EventOf } from "../../protocol/events.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { type FileChange, planSteps } from "./apply-plan.ts";
import { attempt, Staging } from "./apply-steps.ts";
import { withFilesLocked } from "./file-lock.ts";
import { EMPTY_FOLDER, fingerprintOf } from "./fingerprint.ts";
import { namesOf } from "./names.ts";

type Intent = Draft<EventOf<"changes.applying">>;
type Recorder = Pick<RunWriter, "record" | "written">;

/** The changes were not made, and could not all be taken back either. The message says how things stand. */
export class PartlyApplied extends UsageError {}

/**
 * The one way in which Brood changes a person's files: all of these changes in `root`, or none. It records `outcome`
 * once they are made. If it throws anything but `PartlyApplied`, the files are as they were.
 *
 * The intent is in the journal before a file is touched, and the old bytes are kept until the end is. After a crash in
 * between, `finishChanges` takes it from there. `signal` can stop it only before it has begun.
 */
export async function applyChanges(
  writer: Recorder,
  { root, cwd, changes, outcome }: Pick<Intent, "root" | "cwd" | "outcome"> & { changes: FileChange[] },
  signal: AbortSignal,
): Promise<void> {
  const paths = changes.map(({ path }) => join(root, path));
  return withFilesLocked(paths, signal, async () => {
    const planned = planSteps(root, changes);
    if (planned.length === 0) return writer.record(outcome);
    const steps = planned.map(({ path, before, after }) => ({ path, before, after }));
    // A rename stays within one file system, so the staging folder lies as near to the files as it can.
    const folder = join(root, commonFolder(steps.map(({ path }) => path)), `.brood-${randomUUID()}.tmp`);
    const intent: Intent = { type: "changes.applying", agent: outcome.agent, root, cwd, folder, steps, outcome };
    writer.record(intent);
    await writer.written();
    const failure = await carryOut(writer, intent, (staging) => staging.stage(planned));
    if (failure) throw failure;
  });
}

/** Ends changes that a crash cut short: forward if the files still allow it, and otherwise back. */
export function finishChanges(writer: Recorder, intent: Intent): Promise<void> {
  const paths = intent.steps.map(({ path }) => join(intent.root, path));
  return withFilesLocked(paths, new AbortController().signal, async () => {
    await carryOut(writer, intent, async (staging) => {
      if (staging.direction !== "forward") throw new UsageError("The merge was interrupted");
      staging.checkStaged();
    });
  });
}

/** For a folder whose changes have their end in the journal. What cannot be removed now is tried at the next resume. */
export function removeStaging(folder: string): void {
  attempt(() => rmSync(folder, { recursive: true, force: true }));
}

/** Resolves to why the changes were given up, if they were. */
async function carryOut(writer: Recorder, intent: Intent, prepare: (staging: Staging) => Promise<void>) {
  const { root, cwd, folder, steps, outcome } = intent;
  const staging = new Staging(intent);
  try {
    await prepare(staging);
    staging.forward();
  } catch (error) {
    return takeBack(writer, intent, staging, error);
  }
  writer.record({ ...outcome, folder });
  await writer.written();
  removeStaging(folder);
  // As git does, it leaves no folder that only held what was removed, unless that is the one in which work goes on.
  const remove = (folder: string) => folder !== root && folder !== cwd && attempt(() => rmdirSync(folder));
  for (const { path } of steps.filter(({ after }) => !after))
    for (let up = join(root, dirname(path)); remove(up); ) up = dirname(up);
  return undefined;
}

async function takeBack(writer: Recorder, intent: Intent, staging: Staging, cause: unknown): Promise<unknown> {
  const { agent, root, folder } = intent;
  let left: ReturnType<Staging["back"]>;
  try {
    left = staging.direction ? staging.back() : existsSync(folder) ? [] : alreadyChanged(intent);
  } catch (error) {
    throw new PartlyApplied(
      `Changes to ${root} are half made (${messageOf(cause)}), and could not be taken back (${messageOf(error)}). ` +
        `The old files are in ${folder}. Once the cause is fixed, the next merge or resume of this run puts that right.`,
    );
  }
  const copies = left.flatMap(({ path, old }) => (old ? ` What ${shownName(path)} held before is in ${old}` : []));
  const warning = `Changes to ${root} were given up (${messageOf(cause)}), but not taken out of ${namesOf(left.map(({ path }) => path))}, which someone else has had a hand in since.${copies.join(".")}`;
  writer.record({
    type: "changes.abandoned",
    agent,
    folder,
    message: messageOf(cause),
    keepsFolder: copies.length > 0,
  });
  if (left.length > 0) writer.record({ type: "warning", agent, message: warning });
  await writer.written();
  if (copies.length === 0) removeStaging(folder);
  return left.length > 0 ? new PartlyApplied(warning) : cause;
}

/** With the staging folder gone, as after `git clean -x`, only the files themselves show how far it came. */
function alreadyChanged({ root, steps }: Intent): { path: string }[] {
  const files = steps.filter(({ before, after }) => before !== after && (after ?? before) !== EMPTY_FOLDER);
  return files.filter(({ path, after }) => fingerprintOf(root, path) === after);
}

function commonFolder(paths: string[]): string {
  let folder = dirname(paths[0] ?? "");
  while (folder !== "." && !paths.every((path) => path.startsWith(`${folder}/`))) folder = dirname(folder);
  return folder;
}
