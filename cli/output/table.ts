import stringWidth from "string-width";
import { sanitize } from "../../dashboard/text.ts";
import { clipLine } from "../../system/text/clip.ts";

const GAP = "  ";
const WIDTH_OFF_TERMINAL = 160;
const MIN_LAST_WIDTH = 24;

/** Aligned columns. The last is free text, and is cut to the room that is left. */
export function table(rows: string[][], width = process.stdout.columns || WIDTH_OFF_TERMINAL): string {
  const fixed = rows.map((row) => row.slice(0, -1).map((cell) => sanitize(cell).replace(/[\n\t]/g, " ")));
  const widths: number[] = [];
  for (const cells of fixed) {
    for (const [column, cell] of cells.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  const room = Math.max(
    MIN_LAST_WIDTH,
    widths.reduce((left, used) => left - used - GAP.length, width),
  );
  const pad = (cell: string, column: number) => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell));
  return fixed
    .map((cells, row) => [...cells.map(pad), fit(rows[row]?.at(-1) ?? "", room)].join(GAP).trimEnd())
    .join("\n");
}

function fit(text: string, room: number): string {
  let line = clipLine(sanitize(clipLine(text, room)), room);
  while (stringWidth(line) > room) line = clipLine(line, line.length - 1);
  return line;
}
