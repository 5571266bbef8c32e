import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { sanitize } from "../../text.ts";
import { dim, plain, type Style } from "./style.ts";

export interface Size {
  width: number;
  height: number;
}

/** One styled line, cut or padded to exactly `width` columns. */
export function fit(line: string, width: number): string {
  if (width <= 0) return "";
  const spare = width - stringWidth(line);
  if (spare >= 0) return line + " ".repeat(spare);
  const cut = cliTruncate(line, width);
  return cut + " ".repeat(Math.max(0, width - stringWidth(cut)));
}

export function fitRight(line: string, width: number): string {
  return fit(" ".repeat(Math.max(0, width - stringWidth(line))) + line, width);
}

/** `right` keeps its place at the edge, and `left` gives way to it. */
export function spread(left: string, right: string, width: number): string {
  const room = width - stringWidth(right) - 1;
  return right && room > 0 ? `${fit(left, room)} ${right}` : fit(left, width);
}

/** As many of the first items as have room. */
export function asManyAsFit(items: string[], separator: string, width: number): string {
  let line = "";
  for (const item of items.filter(Boolean)) {
    const longer = line ? line + separator + item : item;
    if (stringWidth(longer) > width) break;
    line = longer;
  }
  return line;
}

/** Anyone's text as sanitized lines of at most `width` columns. */
export function wrap(text: string, width: number, style: Style = plain): string[] {
  const safe = sanitize(text).replaceAll("\t", "  ");
  return safe.split("\n").flatMap((line) => {
    // Indentation stays, but not the space at which a line was broken.
    const [first = "", ...rest] = wrapAnsi(line, Math.max(2, width), { hard: true, trim: false }).split("\n");
    return [first, ...rest.map((part) => part.trimStart()).filter(Boolean)].map(style);
  });
}

export interface Border {
  title: string;
  /** At the right of the top edge, and of the bottom edge. */
  note?: string;
  foot?: string;
  style?: Style;
}

/** The room that a box of this size has for its lines. */
export const inside = ({ width, height }: Size): Size => ({ width: width - 4, height: Math.max(0, height - 2) });

export function box(lines: string[], size: Size, { title, note = "", foot = "", style = dim }: Border): string[] {
  const { width, height } = inside(size);
  const side = style("│");
  const edge = (start: string, left: string, right: string, end: string) => {
    const first = left && ` ${cliTruncate(left, Math.max(1, width - 2))} `;
    const last = right && stringWidth(first + right) + 3 <= width ? ` ${right} ` : "";
    const rule = "─".repeat(Math.max(0, width - stringWidth(first + last)));
    return style(`${start}─`) + first + style(rule) + last + style(`─${end}`);
  };
  return [
    edge("╭", title, note, "╮"),
    ...Array.from({ length: height }, (_, row) => `${side} ${fit(lines[row] ?? "", width)} ${side}`),
    edge("╰", "", foot, "╯"),
  ];
}

export function gauge(share: number, width: number, style: Style): string {
  const filled = Math.round(clamp(share, 0, 1) * width);
  return style("━".repeat(filled)) + dim("┄".repeat(width - filled));
}

export const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(most, value));

/** The first of `count` rows to show, so that the one at `index` is as near the middle as the ends allow. */
export const firstShown = (index: number, count: number, height: number) =>
  clamp(index - Math.floor(height / 2), 0, count - height);

/** In place of a screen that has no room. */
export const drawTooSmall = ({ width, height }: Size) =>
  Array.from({ length: height }, (_, row) => fit(row === 0 ? "brood: too small" : "", width));
