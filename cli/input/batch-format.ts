import { UsageError } from "../../system/errors.ts";

/** A line that is not blank, trimmed, with its number and its place in the file's text. */
export interface Line {
  line: number;
  start: number;
  text: string;
}

/**
 * Whether a file with no column names has a record, a JSON string or a task on each line, whatever its name.
 * Throws for an array or a table, whose lines would make garbled tasks.
 */
export function formatOf(file: string, numbered: Line[]): "records" | "strings" | "text" {
  const lines = numbered.map(({ text }) => text);
  if (isJsonDocument(lines))
    throw new UsageError(
      `${file} is a JSON array or indented JSON, which is not read. Write one task a line, or one {"task": "…"} record a line: jq -c '.[] | if type == "string" then {task: .} else . end' does that for an array.`,
    );
  if (/\.(jsonl|ndjson|json)$/i.test(file) || lines.some((line) => /^\{\s*["'].*\},?$/s.test(line))) return "records";
  if (lines.every(isJsonString)) return "strings";
  if (hasTabbedColumns(lines) || hasCellOverLines(lines))
    throw new UsageError(
      `${file}:${numbered[0]?.line}: this looks like a table with no "task" column. Put the columns' names above it. To run its lines as they are, write them as {"task": "…"} records.`,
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

/** `grep -n` keeps the indentation of a line, after a colon. */
const hasTabbedColumns = (lines: string[]) => lines.length > 1 && lines.every((line) => /[^:\t]\t/.test(line));

/** A quote that opens a cell on one line, and closes it on a later one. */
function hasCellOverLines(lines: string[]): boolean {
  const [opening, closing] = lines.filter((line) => line.split('"').length % 2 === 0);
  return /(^|[,;\t])"/.test(opening ?? "") && /"($|[,;\t])/.test(closing ?? "");
}
