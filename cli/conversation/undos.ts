import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Applied } from "../../protocol/changes.ts";
import { changesInPersonsFiles, narrow, undoOf } from "../../state/change-selection.ts";
import { isCertainlyBy } from "../../state/changes.ts";
import { RunReader } from "../../state/reader.ts";
import { personsMessages, typedPartOf } from "../../state/typed-part.ts";
import { NotApplied } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";

// `/undo` and `/redo`, which go through a conversation's changes a message at a time.

export async function undoMessage(view: RunView, all: boolean, leave?: string[]): Promise<Applied> {
  const message = all ? undefined : lastMessageWithChanges(view);
  const applied = await view.undo({ after: message?.seq, leave });
  if (applied.files.length === 0) return applied;
  const since = message ? [`These changes followed: ${clipLine(typedPartOf(message.text), 100)}`] : [];
  return { ...applied, message: [applied.message, ...since, "/redo puts them back."].join("\n") };
}

/** What a rewind took belongs to the branch that it left, and earlier undos build on that. */
export async function redoLatest(view: RunView, leave?: string[]): Promise<Applied> {
  const { run } = new RunReader(view).read();
  const latest = run.undone
    .values()
    .flatMap((paths) => paths.values())
    .reduce((a, b) => Math.max(a, b), 0);
  const isOfRewind = Iterator.from(view.read({ agent: "1" })).some(
    (event) => event.type === "agent.rewound" && (event.from ?? event.seq) < latest && latest < event.seq,
  );
  if (isOfRewind) throw new NotApplied("There is no /undo to redo. What /rewind took, /rewind can bring back.");
  return view.undo({ redo: true, latest: true, leave });
}

/** What an undo has left, or would leave as in doubt, must not keep the next from going further back. */
function lastMessageWithChanges(view: RunView) {
  const { run } = new RunReader(view).read();
  const inEffect = narrow(changesInPersonsFiles(run), ({ seq }, path) => !undoOf(run, seq, path));
  const due = inEffect.findLast(({ change }) => isCertainlyBy(change, undefined) && !run.undone.has(change.seq));
  const latest = due ?? inEffect.at(-1);
  return latest && personsMessages(view).findLast(({ seq }) => seq < latest.change.seq);
}
