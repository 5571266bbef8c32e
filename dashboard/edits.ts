import { diffLines } from "diff";

/** The cost of a diff grows with the square of this. */
const MAX_CHANGED_LINES = 500;

export interface Edit {
  oldText: string;
  newText: string;
}

export const isEdit = (edit: Partial<Edit> | null): edit is Edit =>
  typeof edit?.oldText === "string" && typeof edit.newText === "string";

/** Runs of lines that were kept, removed or added. An edit that changes too many shows as one replacement. */
export function diffOf({ oldText, newText }: Edit) {
  return (
    diffLines(oldText, newText, { ignoreNewlineAtEof: true, maxEditLength: MAX_CHANGED_LINES }) ?? [
      { value: oldText, removed: true, added: false },
      { value: newText, removed: false, added: true },
    ]
  );
}
