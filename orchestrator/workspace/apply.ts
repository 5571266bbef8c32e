import { randomUUID } from "node:crypto";
import { existsSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Draft, EventOf } from "../../protocol/events.ts";
import { Conflict, messageOf, NotApplied, PartlyApplied, StoreError, UsageError } from "../../system/errors.ts";
import { namesOf } from "../../system/text/names.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { type FileChange, planSteps } from "./apply-plan.ts";
import { ChangedMeanwhile, Staging } from "./apply-steps.ts";
import { withFilesLocked } from "./file-lock.ts";
import { EMPTY_FOLDER, fingerprintOf } from "./fingerprint.ts";
import { tryTo } from "./try-to.ts";

type Intent = Draft<EventOf<"changes.applying">>;
type Recorder = Pick<RunWriter, "record" | "written">;

/** Each is for one more save that came in between. */
const MAX_TRIES = 4;

interface Order extends Pick<Intent, "root" | "cwd" | "outcome" | "laterOutcomes"> {
  changes: FileChange[];
  /** By path: the most that a folder may allow, if it has to be made. */
  folderModes?: ReadonlyMap<string, number>;
  /** Runs the part in which files change, once their locks are held. */
  around?(apply: () => Promise<void>): Promise<void>;
}

/** Why changes cannot be made, and what can be done about it. */
export class Refusal extends UsageError {
  readonly remedy?: string;

  constructor(message: string, remedy?: string) {
    super(message);
    this.remedy = remedy;
  }
}

/**
 * The one way in which Brood changes a person's files: all of these changes in `root`, or none. It records `outcome`
 * once they are made. If it throws anything but `PartlyApplied`, the files are as they were.
 *
 * The intent is in the journal before a file is touched, and the old bytes are kept until the end is. After a crash in
 * between, `finishChanges` takes it from there. `signal` can stop it only before it has begun.
 */
export async function applyChanges(
  writer: Recorder,
  { root, cwd, changes, folderModes, outcome, laterOutcomes, around = (apply) => apply() }: Order,
  signal: AbortSignal,
): Promise<void> {
  const apply = async () => {
    const planned = planSteps(root, changes, folderModes);
    if (planned.length === 0) {
      for (const each of [outcome, ...(laterOutcomes ?? [])]) writer.record(each);
      return;
    }
    const steps = planned.map(({ path, before, after }) => ({ path, before, after }));
    // A rename stays within one file system, so the staging folder lies as near to the files as it can.
    const folder = join(root, commonFolder(steps.map(({ path }) => path)), `.brood-${randomUUID()}.tmp`);
    const { agent } = outcome;
    const intent: Intent = { type: "changes.applying", agent, root, cwd, folder, steps, outcome, laterOutcomes };
    writer.record(intent);
    await writer.written();
    const failure = await carryOut(writer, intent, (staging) => staging.stage(planned));
    if (failure) throw failure;
  };
  const paths = changes.map(({ path }) => join(root, path));
  return withFilesLocked(paths, signal, () => around(apply));
}

/** For work that plans changes and applies them. It starts again after a save. `aside` follows the reason of a refusal. */
export async function withRetries<Result>(work: () => Promise<Result>, aside?: string): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (error instanceof ChangedMeanwhile && tries < MAX_TRIES) continue;
      if (error instanceof PartlyApplied || error instanceof StoreError || error instanceof Conflict) throw error;
      const reason = `${messageOf(error).replace(/\.$/, "")}, so nothing was changed.`;
      throw new NotApplied([reason, aside, error instanceof Refusal && error.remedy].filter(Boolean).join(" "));
    }
  }
}

/** Ends changes that a crash cut short: forward if the files still allow it, and otherwise back. */
export function finishChanges(writer: Recorder, intent: Intent): Promise<void> {
  const paths = intent.steps.map(({ path }) => join(intent.root, path));
  return withFilesLocked(paths, new AbortController().signal, async () => {
    await carryOut(writer, intent, async (staging) => {
      if (staging.direction !== "forward")
        throw new UsageError(`The ${intent.outcome.type === "changes.merged" ? "merge" : "undo"} was interrupted`);
      staging.checkStaged();
    });
  });
}

/** For a folder whose changes have their end in the journal. What cannot be removed now is tried at the next resume. */
export function removeStaging(folder: string): void {
  tryTo(() => rmSync(folder, { recursive: true, force: true }));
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
  for (const each of [{ ...outcome, folder }, ...(intent.laterOutcomes ?? [])]) writer.record(each);
  await writer.written();
  removeStaging(folder);
  // As git does, it leaves no folder that only held what was removed, unless that is the one in which work goes on.
  const remove = (folder: string) => folder !== root && folder !== cwd && tryTo(() => rmdirSync(folder));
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
        `The old files are in ${folder}. Once the cause is fixed, the next merge, undo or resume of this run puts that right.`,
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
