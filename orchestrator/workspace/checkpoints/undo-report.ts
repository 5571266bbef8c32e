import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ChangedFile, Transition, UndoRequest } from "../../../protocol/changes.ts";
import { describeDoubts } from "../../../state/change-notes.ts";
import { netFiles } from "../../../state/changes.ts";
import type { UndoPlan } from "../../../state/undo-plan.ts";
import { isCheckout } from "../../../system/paths.ts";
import { formatList } from "../../../system/text/list.ts";
import { namesOf } from "../../../system/text/names.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { Folder } from "./folder.ts";
import { describeUnkept } from "./kept-steps.ts";

const DEEDS = { added: "restored", modified: "changed", deleted: "removed" };
const UNLESS = "unless you add --uncertain";

export const describeReverted = ({ path, change }: ChangedFile) => `${shownName(path)} (${DEEDS[change]})`;

export function describeDone(
  folder: Folder,
  { agent, redo }: UndoRequest,
  { files, needless, hasEarlier }: { files: ChangedFile[]; needless: string[]; hasEarlier?: boolean },
): string[] {
  const title = `${redo ? "Put back" : "Took back"} the changes of ${agent === undefined ? "the run" : `agent ${agent}`}`;
  const lines = files.map(describeReverted);
  const emptied = findEmptiedRepositories(folder, files);
  return [
    formatList(title, lines, lines.length) || "No file was changed.",
    needless.length > 0 &&
      `Already ${redo ? "with" : "without"} those changes, or moved elsewhere since: ${namesOf(needless)}`,
    emptied.length > 0 &&
      `No .git is on record, so these folders keep theirs, with nothing beside it: ${namesOf(emptied)}`,
    hasEarlier && "What an undo took back before the later work stays out. The same command again puts that back too.",
  ].filter((line): line is string => Boolean(line));
}

/** `odd` are the names that are not UTF-8. */
export function describeLeft({ doubted, remains }: UndoPlan, unkept: Transition[], odd: string[]): string[] {
  return [
    ...describeDoubts(doubted).map((doubt) => `${doubt}. Those changes stay, ${UNLESS}.`),
    ...describeUnkept(netFiles(unkept)).map((note) => `${note}. Those changes stay.`),
    remains.length > 0 &&
      `These came as a file was removed that cannot be restored, and may hold its content: ${namesOf(remains)}. They stay, ${UNLESS}.`,
    odd.length > 0 && `These names are not UTF-8, so their changes stay: ${namesOf(odd)}`,
  ].filter((line) => line !== false);
}

function findEmptiedRepositories({ project }: Folder, files: ChangedFile[]): string[] {
  const folders = new Set<string>();
  for (const { path } of files.filter(({ change }) => change === "deleted"))
    for (let up = dirname(path); up !== "."; up = dirname(up)) folders.add(up);
  return [...folders].filter(
    (path) => isCheckout(join(project, path)) && readdirSync(join(project, path)).length === 1,
  );
}
