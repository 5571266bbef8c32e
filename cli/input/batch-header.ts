import { UsageError } from "../../system/errors.ts";
import type { Line } from "./batch-format.ts";
import { isField } from "./batch-record.ts";

/** A spreadsheet often has a title above its column names. */
const MAX_TITLE_ROWS = 10;
const MAX_HEADER_CHARACTERS = 1000;
const SEPARATORS = [",", ";", "\t"];
/** With the names that people give it by mistake, so that such a table is refused and not run line by line. */
const TASK_COLUMN = /^(tasks?|prompts?)$/;

/** The line of a table's column names. A table of one column has no separator. */
export interface Header extends Line {
  separator?: string;
}

export const isEmptyRow = (text: string) => /^[\s,;"]*$/.test(text);

/** Undefined for a file that is no table. The names that it has are checked when it is read. */
export function findHeader(file: string, lines: Line[]): Header | undefined {
  const isSheet = /\.[ct]sv$/i.test(file);
  const filled = lines.values().filter(({ text }) => !isEmptyRow(text));
  const rows = [...filled.take(MAX_TITLE_ROWS)];
  const declared = /^"?sep=([^"])"?[,;\t]*$|^sep=$/i.exec(rows[0]?.text ?? "");
  if (declared) rows.shift();
  const [first] = rows;
  if (!first || /^(\{|\[\s*(["[{]|$))/.test(first.text)) return undefined;

  // Below the first line, a lone "task" may be a folder in the output of `ls`.
  const named = rows.find((row) => namesTask(row.text) && (row === first || isSheet || cellsOf(row.text).length > 1));
  if (named && named !== first) {
    throw new UsageError(
      `${file}:${first.line}: this is above the table's column names, on line ${named.line}, and would be left out. Delete it.`,
    );
  }
  if (!named && !isSheet && !declared && !hasOnlyNames(first.text)) return undefined;
  // The tab of Excel's `sep=` line has been trimmed away.
  return { ...first, separator: declared ? (declared[1] ?? "\t") : separatorOf(first.text) };
}

function cellsOf(text: string, separator: string | RegExp = /[,;\t|]/): string[] {
  const cells = text.slice(0, MAX_HEADER_CHARACTERS).split(separator);
  return cells.map((cell) => cell.replaceAll('"', "").trim().toLowerCase());
}

/** "Rename job, task, and step" is a task: a sentence has spaces after its commas, and between its words. */
function namesTask(text: string): boolean {
  const cells = cellsOf(text);
  if (!cells.some((cell) => TASK_COLUMN.test(cell))) return false;
  const maxWords = isField(cells[0] ?? "") ? 2 : 1;
  return !/[,;] /.test(text) || cells.every((cell) => cell.split(" ").length <= maxWords);
}

/** As in `package,description` or `Row number;Agent`. */
function hasOnlyNames(text: string): boolean {
  const names = cellsOf(text, /[,;\t]/).filter(Boolean);
  if (names.length < 2 || /[,;] /.test(text)) return false;
  return names.some(isField) || names.every((name) => /^[\p{L}_]+$/u.test(name));
}

function separatorOf(text: string): string | undefined {
  const present = SEPARATORS.filter((separator) => text.includes(separator));
  return present.find((separator) => cellsOf(text, separator).includes("task")) ?? present[0];
}
