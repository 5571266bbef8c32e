import { UsageError } from "../../system/errors.ts";

/** A spreadsheet often has a title and empty rows above its column names. */
const MAX_HEADER_ROW = 10;
const TASK_COLUMN = /^(tasks?|prompts?)$/i;

/**
 * Whether a batch file has a record, a JSON string or a task on each line, whatever its name. Throws for an array
 * or a table, whose lines would make garbled tasks. `lines` are trimmed, and none is empty.
 */
export function formatOf(file: string, lines: string[]): "records" | "strings" | "text" {
  const remedy = 'Write one task a line, or one {"task": "…"} record a line';
  if (isJsonDocument(lines))
    throw new UsageError(
      `${file} is a JSON array or indented JSON, which is not read. ${remedy}: jq -c '.[] | if type == "string" then {task: .} else . end' does that for an array.`,
    );
  if (/\.(jsonl|ndjson|json)$/i.test(file) || lines.some((line) => /^\{\s*["'].*\},?$/s.test(line))) return "records";
  const isSheet = /\.[ct]sv$/i.test(file);
  if (!isSheet && lines.every(isJsonString)) return "strings";
  if (isSheet || isTable(lines))
    throw new UsageError(
      `${file} looks like a spreadsheet's CSV or TSV, and columns are not read. ${remedy}, with no title row, in a .txt or .jsonl file.`,
    );
  return "text";
}

function isJsonString(line: string): boolean {
  try {
    return line.startsWith('"') && JSON.parse(line).trim() !== "";
  } catch {
    return false;
  }
}

function isJsonDocument(lines: string[]): boolean {
  const [first = "", last = ""] = [lines[0], lines.at(-1)];
  const isArray = /^\[\s*(\[\s*)?["{\]]/.test(first) && (last.endsWith("]") || first.endsWith(","));
  return isArray || /^([[{]|\[\s*\{)$/.test(first) || /^[\]}]$/.test(last);
}

function isTable(lines: string[]): boolean {
  // `grep -n` keeps the indentation of a line.
  const hasTabbedColumns = lines.length > 1 && lines.every((line) => /[^:\t]\t/.test(line));
  return (
    hasTabbedColumns ||
    lines.slice(0, MAX_HEADER_ROW).some(isHeader) ||
    hasSteadyColumns(lines) ||
    hasCellOverLines(lines)
  );
}

/** Short names with no space between them, and then as many cells in each line. */
function hasSteadyColumns(lines: string[]): boolean {
  const separator = /^"?[\p{L}_#][\p{L}\d_ #"-]{0,30}([,;])"?[\p{L}_]/u.exec(lines[0] ?? "")?.[1];
  if (!separator || lines.length < 2) return false;
  return new Set(lines.map((line) => line.replace(/"[^"]*"/g, "").split(separator).length)).size === 1;
}

function isHeader(line: string, index: number): boolean {
  const cells = line.split(/[,;\t|]/, 100).map((cell) => cell.replaceAll('"', "").trim());
  if (cells.length === 1 && index > 0) return false; // A folder in the output of `ls`.
  const column = cells.findIndex((cell) => TASK_COLUMN.test(cell));
  // "Rename job, task, and step" is a task.
  return column === 0 || (column > 0 && (!line.includes(", ") || cells.every((cell) => !cell.includes(" "))));
}

/** A quote that opens a cell on one line, and closes it on a later one. */
function hasCellOverLines(lines: string[]): boolean {
  const [opening, closing] = lines.filter((line) => line.split('"').length % 2 === 0);
  return /(^|[,;\t])"/.test(opening ?? "") && /"($|[,;\t])/.test(closing ?? "");
}
