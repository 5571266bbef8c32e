import { wrap } from "./layout.ts";
import type { Block } from "./scroll.ts";
import { dim, plain, type Style } from "./style.ts";

/** A longer line is wrapped piece by piece, so that a frame costs the same however long it is. */
const PIECES = /.{1,1000}/gsu;

export interface Line {
  text: string;
  style: Style;
}

/** A text that does not change, to scroll through at some width. */
export type Passage = (width: number) => Block[];

/** `mark` begins each row that continues a line. Only the lines that come into view are wrapped. */
export function passageOf(lines: Line[], mark = ""): Passage {
  const pieces = lines.flatMap(({ text, style }) =>
    (text.match(PIECES) ?? [""]).map((piece, index) => ({ piece, style, continues: index > 0 })),
  );
  let laid: { width: number; blocks: Block[] } | undefined;
  return (width) => {
    if (laid?.width === width) return laid.blocks;
    const blocks = pieces.map(({ piece, style, continues }, seq): Block => {
      let rows: string[] | undefined;
      const draw = () =>
        wrap(piece, width - mark.length, style).map((row, index) => (continues || index > 0 ? dim(mark) + row : row));
      return { seq, lines: () => (rows ??= draw()) };
    });
    laid = { width, blocks };
    return blocks;
  };
}

export const linesOf = (text: string, style: Style = plain): Line[] =>
  text
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => ({ text: line, style }));
