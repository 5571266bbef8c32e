import { join } from "node:path";
import type { Secrets } from "../../protocol/secrets.ts";
import { titleOf } from "../../state/run-summary.ts";
import type { WorktreeState } from "../../state/state.ts";
import { usersOf } from "../../state/tree.ts";
import { clipLine } from "../../system/text/clip.ts";
import { asShown } from "../../system/text/terminal-text.ts";
import type { RunWriter } from "../store/run-writer.ts";

// What the run knows of a worktree, for the steps that work on its folder.

const SUBJECT_CHARACTERS = 72;

export interface Folders {
  worktree: WorktreeState;
  /** Where its leftovers are kept. */
  kept: string;
}

export interface Closing extends Folders {
  message: string;
  secrets: Secrets;
  commands: string[];
  /** The real paths of the files that `write` and `edit` changed. */
  written: string[];
  /** Whether its agents are Brood's own, and made no call that could change a file. */
  hasOnlyRead: boolean;
}

/** What becomes of its leftovers, for a sentence. */
export const whereLeftoversGo = ({ worktree, kept }: Folders) =>
  worktree.isPooled ? "deleted with the run's folder on the pool's machine" : `kept in ${kept}`;

export const foldersOf = ({ paths }: RunWriter, worktree: WorktreeState): Folders => ({
  worktree,
  kept: join(paths.kept, worktree.agent),
});

export function closingOf(writer: RunWriter, worktree: WorktreeState): Closing {
  const events = usersOf(writer.state, worktree).flatMap(({ id }) => writer.eventsOf(id));
  return {
    ...foldersOf(writer, worktree),
    message: commitMessageOf(writer, worktree),
    secrets: writer.secrets,
    commands: events.flatMap((event) =>
      event.type === "tool.started" && event.seq > (worktree.closed?.seq ?? 0) ? String(event.args.command ?? "") : [],
    ),
    hasOnlyRead: !events.some(
      (event) =>
        (event.type === "tool.started" && !event.replaySafe) || (event.type === "attempt.started" && event.runtime),
    ),
    written: events.flatMap(
      (event) => (event.type === "tool.ended" && event.tool !== "read" && event.seen?.path) || [],
    ),
  };
}

export function commitMessageOf(writer: RunWriter, { agent }: WorktreeState): string {
  const { agents, plan } = writer.state;
  const owner = agents.get(agent);
  const subject = asShown(writer.redact(owner ? `Agent ${agent}: ${owner.task}` : titleOf(plan)).replaceAll("\r", " "));
  return clipLine(subject.replace(/\p{Cc}|\p{Bidi_Control}/gu, " "), SUBJECT_CHARACTERS);
}
