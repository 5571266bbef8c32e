import type { RunRow } from "../../../state/run-row.ts";
import { hasWords } from "../../../system/text/has-words.ts";
import { describeNeed, describeRow } from "../../need.ts";
import { draftOf, edit } from "../input/editor.ts";
import { type Key, PAGED_LIST_STEPS } from "../input/key.ts";
import { clamp } from "../views/layout.ts";

const END = Number.POSITIVE_INFINITY;
const LETTER_STEPS: Record<string, number> = { k: -1, j: 1, g: -END, home: -END, G: END, end: END };

/** All runs, and what the person has chosen among them. */
export class RunList {
  /** Absent until the store has been read. */
  all?: RunRow[];
  filter = draftOf();
  isFiltering = false;
  /** Why the last run that was chosen did not open. */
  error?: string;
  /** Why the pool's runs are missing or out of date. */
  missing?: string;
  /** It stays on its run when the order changes. Until the first move it is the first, which most needs a person. */
  #selected?: string;
  #lastIndex = 0;

  /** The runs that the filter lets through, and the selected one's place among them. */
  get shown(): { rows: RunRow[]; index: number } {
    const { all = [], filter } = this;
    const rows = filter.text ? all.filter((row) => hasWords(textsOf(row), filter.text)) : all;
    const found = rows.findIndex(({ run }) => run === this.#selected);
    this.#lastIndex = clamp(found < 0 ? this.#lastIndex : found, 0, rows.length - 1);
    return { rows, index: this.#lastIndex };
  }

  /** Returns what is to follow, if the key leads out of the list. */
  press(key: Key): { open: string } | "quit" | undefined {
    const { rows, index } = this.shown;
    const step = PAGED_LIST_STEPS[key.name] ?? (this.isFiltering ? undefined : LETTER_STEPS[key.name]);
    this.error = undefined;
    if (key.name === "ctrl-c" || (key.name === "q" && !this.isFiltering)) return "quit";
    if (step) this.#selected = rows[clamp(index + step, 0, rows.length - 1)]?.run;
    else if (key.name === "escape") [this.filter, this.isFiltering] = [draftOf(), false];
    else if (key.name === "enter" && this.isFiltering) this.isFiltering = false;
    else if (key.name === "enter") {
      this.#selected = rows[index]?.run;
      return this.#selected === undefined ? undefined : { open: this.#selected };
    } else if (this.isFiltering)
      [this.filter, this.#selected, this.#lastIndex] = [edit(this.filter, key), undefined, 0];
    else if (key.name === "/") this.isFiltering = true;
    return undefined;
  }
}

function textsOf(row: RunRow) {
  const more = row.status === "unreadable" ? [] : [row.status, row.name, row.title, row.project, describeNeed(row)];
  return [row.run, describeRow(row), ...more];
}
