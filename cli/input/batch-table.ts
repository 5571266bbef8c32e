import { CsvError, parse } from "csv-parse/sync";
import { MAX_TASK_BYTES } from "../../protocol/plan.ts";
import { UsageError, within } from "../../system/errors.ts";
import { type Header, isEmptyRow } from "./batch-header.ts";
import { FIELD_NAMES, isField, quote } from "./batch-record.ts";

// Empty cells count for no other limit, and take long to read. No spreadsheet has more columns than this.
const MAX_EMPTY_COLUMNS = 16_384;
const MAX_EMPTY_ROWS = 100_000;
/** No text has it, so a table of one column keeps its commas and semicolons, of which the locale quotes only one. */
const NO_SEPARATOR = "\0";
const QUOTING = 'Put quotes around the whole cell, and write each quote inside it as ""';
const STRAY_QUOTE = `a quoted cell is not closed, or goes on after its closing quote. ${QUOTING}.`;

/** Gives `add` each row that is not empty, with the line on which it begins. It stops as soon as `add` throws. */
export function readTable(
  file: string,
  text: string,
  header: Header,
  add: (line: number, read: () => Record<string, string>) => void,
): void {
  const tooEmpty = () => new UsageError(`${file} has too many empty rows or columns. Delete them.`);
  if (header.separator && text.includes(header.separator.repeat(MAX_EMPTY_COLUMNS))) throw tooEmpty();
  let columns: string[] | undefined;
  let emptyRows = 0;
  forEachRow(file, text, header, (line, cells) => {
    const known = columns;
    if (!known) columns = within(`${file}:${line}`, () => columnsOf(cells));
    else if (cells.some((cell) => cell !== "")) add(line, () => recordOf(known, cells));
    else if (++emptyRows > MAX_EMPTY_ROWS) throw tooEmpty();
  });
}

function forEachRow(file: string, text: string, header: Header, onRow: (line: number, cells: string[]) => void): void {
  const { separator = NO_SEPARATOR } = header;
  let [nextLine, blankLines] = [header.line, 0];
  /** The parser counts to a row's end, and skips blank lines. */
  const lineAfter = (blankSoFar: number) => nextLine + blankSoFar - blankLines;
  try {
    parse(withoutEmptyEnd(text.slice(header.start), separator), {
      delimiter: separator,
      record_delimiter: "\n",
      trim: true,
      skip_empty_lines: true,
      relax_column_count: true,
      // For a quote inside a cell that is not quoted, as in: Draw a 3" line
      relax_quotes: true,
      raw: true,
      max_record_size: 2 * MAX_TASK_BYTES,
      on_record(row, { lines, empty_lines }) {
        const { record, raw } = row as unknown as { record: string[]; raw: string };
        const line = lineAfter(empty_lines);
        if (record.some((cell) => hasStrayQuote(cell, raw))) throw new UsageError(`${file}:${line}: ${STRAY_QUOTE}`);
        const cells = record.map((cell) => cell.trim());
        onRow(line, separator === NO_SEPARATOR && isEmptyRow(raw) ? [] : cells);
        [nextLine, blankLines] = [header.line + lines, empty_lines];
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const problem =
      error.code === "CSV_MAX_RECORD_SIZE"
        ? "the task is over 4 MB, or a quote is not closed. Put the material in a file, and name that in the task."
        : STRAY_QUOTE;
    throw new UsageError(`${file}:${lineAfter(Number(error.empty_lines))}: ${problem}`);
  }
}

/** A spreadsheet saves every row that was ever formatted, which can be a million. */
function withoutEmptyEnd(text: string, separator: string): string {
  let end = text.length;
  while (end > 0 && (text[end - 1] === separator || text[end - 1] === "\n")) end--;
  return text.slice(0, end);
}

/** The parser lets a quoted cell go on after its closing quote. That is also how a missing quote swallows the next row. */
const hasStrayQuote = (cell: string, raw: string) =>
  cell.startsWith('"') && !raw.includes(`"${cell.replaceAll('"', '""')}"`);

/** A column with no name is "", and must stay empty. */
function columnsOf(cells: string[]): string[] {
  const columns = cells.map((cell) => cell.toLowerCase());
  const remedy = `A table's first row names its columns, of ${FIELD_NAMES}, between commas, semicolons or tabs`;
  if (!columns.includes("task"))
    throw new UsageError(`there is no "task" column in ${quote(cells.join(", "))}. ${remedy}.`);
  for (const [index, name] of columns.entries()) {
    if (name === "") continue;
    if (!isField(name))
      throw new UsageError(`${quote(cells[index] ?? "")} is not a known column. ${remedy}. Rename it or delete it.`);
    if (columns.indexOf(name) < index) throw new UsageError(`there are two "${name}" columns. Delete one.`);
  }
  return columns;
}

function recordOf(columns: string[], cells: string[]): Record<string, string> {
  if (columns.every((name, index) => name === (cells[index] ?? "").toLowerCase()))
    throw new UsageError("this row repeats the column names. Delete it.");
  const record: Record<string, string> = {};
  for (const [index, cell] of cells.entries()) {
    const name = columns[index];
    if (name) record[name] = cell;
    else if (cell !== "") {
      throw new UsageError(
        `cell ${index + 1}, ${quote(cell)}, is under no column name. If it belongs to the cell before it, put quotes around the two.`,
      );
    }
  }
  return record;
}
