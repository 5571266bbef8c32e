import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Applied } from "../../protocol/changes.ts";
import { changesInPersonsFiles, narrow, undoOf } from "../../state/change-selection.ts";
import { RunReader } from "../../state/reader.ts";
import { personsMessages, typedPartOf } from "../../state/typed-part.ts";
import { clipLine } from "../../system/text/clip.ts";

/** `/undo` and `/redo`, which go through a conversation's changes a message at a time. */
export class Undos {
  /** The `seq` after which each undo took the changes. */
  readonly #taken: (number | undefined)[] = [];

  async undo(view: RunView, all: boolean): Promise<Applied> {
    const message = all ? undefined : lastMessageWithChanges(view);
    const applied = await view.undo({ after: message?.seq });
    if (applied.files.length === 0) return applied;
    this.#taken.push(message?.seq);
    const since = message ? [`These changes followed: ${clipLine(typedPartOf(message.text), 100)}`] : [];
    return { ...applied, message: [applied.message, ...since, "/redo puts them back."].join("\n") };
  }

  /** With no undo of its own to go by, it puts back all that is undone. */
  async redo(view: RunView): Promise<Applied> {
    const applied = await view.undo({ redo: true, after: this.#taken.at(-1) });
    this.#taken.pop();
    return applied;
  }
}

function lastMessageWithChanges(view: RunView) {
  const { run } = new RunReader(view).read();
  const latest = narrow(changesInPersonsFiles(run), ({ seq }, path) => !undoOf(run, seq, path)).at(-1);
  return latest && personsMessages(view).findLast(({ seq }) => seq < latest.change.seq);
}
