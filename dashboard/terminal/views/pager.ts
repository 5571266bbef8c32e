import { clamp, wrap } from "./layout.ts";
import type { Line } from "./passage.ts";
import { wary } from "./style.ts";

/** A text of bounded length in a box of the dock, of which every line can be brought into view. */
export interface Pager {
  lines: Line[];
  /** The first row that is shown. Drawing bounds it, so infinity is the end. */
  top: number;
  /** How many rows it showed when it was last drawn, if that was not all. */
  room?: number;
  wrapped?: { width: number; rows: string[] };
}

export const pagerOf = (lines: Line[], top = 0): Pager => ({ lines, top });

export function drawPager(pager: Pager, width: number, height: number, keys = "pgup pgdn"): string[] {
  if (pager.wrapped?.width !== width)
    pager.wrapped = { width, rows: pager.lines.flatMap(({ text, style }) => wrap(text, width, style)) };
  const { rows } = pager.wrapped;
  pager.room = rows.length > height ? Math.max(1, height - 1) : undefined;
  if (!pager.room) return rows;
  const top = clamp(pager.top, 0, rows.length - pager.room);
  pager.top = top;
  const where = wary(`Lines ${top + 1} to ${top + pager.room} of ${rows.length}. ${keys} show the rest`);
  return [...rows.slice(top, top + pager.room), where].slice(0, Math.max(0, height));
}

/** Whether the key has scrolled it. */
export function scrollPager(pager: Pager | undefined, key: string): boolean {
  if (!pager?.room) return false;
  const by = { up: -1, down: 1, pageup: -pager.room, pagedown: pager.room }[key] ?? 0;
  pager.top += by;
  return by !== 0;
}
