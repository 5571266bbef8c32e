import { clamp } from "./layout.ts";

/** Some lines of a long page. They are only made when they come into view. */
export interface Block {
  seq: number;
  lines(): string[];
}

/** A line by its block, so that it stays in place while blocks are added below it and dropped above it. */
export interface Anchor {
  seq: number;
  line: number;
}

export const TOP: Anchor = { seq: 0, line: 0 };

interface LinePosition {
  block: number;
  line: number;
}

/** `height` lines from the anchor on, or the last ones. */
export function visibleLines(blocks: Block[], anchor: Anchor | undefined, height: number): string[] {
  const top = topOf(blocks, anchor, height);
  let lines = blocks[top.block]?.lines().slice(top.line) ?? [];
  for (let block = top.block + 1; block < blocks.length && lines.length < height; block++) {
    lines = lines.concat(blocks[block]?.lines() ?? []);
  }
  return lines.slice(0, height);
}

/** The anchor after scrolling down by some lines. At the end there is none, and the page follows again. */
export function scrolled(blocks: Block[], anchor: Anchor | undefined, height: number, by: number): Anchor | undefined {
  const position = move(blocks, topOf(blocks, anchor, height), by);
  const block = blocks[position.block];
  return block && isBefore(position, lastPage(blocks, height)) ? { seq: block.seq, line: position.line } : undefined;
}

function topOf(blocks: Block[], anchor: Anchor | undefined, height: number): LinePosition {
  const last = lastPage(blocks, height);
  const block = anchor ? blocks.findIndex(({ seq }) => seq >= anchor.seq) : -1;
  if (!anchor || block < 0) return last;
  const position = { block, line: clamp(anchor.line, 0, lengthOf(blocks, block) - 1) };
  return isBefore(position, last) ? position : last;
}

function move(blocks: Block[], from: LinePosition, by: number): LinePosition {
  let [block, line] = [from.block, from.line + by];
  while (line < 0 && block > 0) line += lengthOf(blocks, --block);
  while (block < blocks.length && line >= lengthOf(blocks, block)) line -= lengthOf(blocks, block++);
  return { block, line: Math.max(0, line) };
}

const lastPage = (blocks: Block[], height: number) => move(blocks, { block: blocks.length, line: 0 }, -height);
const lengthOf = (blocks: Block[], index: number) => blocks[index]?.lines().length ?? 0;
const isBefore = (a: LinePosition, b: LinePosition) => a.block < b.block || (a.block === b.block && a.line < b.line);
