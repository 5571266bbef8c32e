import stringWidth from "string-width";
import { oneLine, sanitize } from "../../text.ts";
import type { Completion } from "../conversation/composer.ts";
import { matchesIn, type Picker } from "../picker.ts";
import { firstShown, fit, type Size, spread } from "./layout.ts";
import { accent, bold, dim, plain } from "./style.ts";

const MAX_OFFERS = 7;

export function drawCompletion({ offers = [], index }: Completion, { width, height }: Size): string[] {
  const widest = Math.max(...offers.map(({ label }) => stringWidth(label)));
  const labelWidth = Math.min(widest, offers.some(({ note }) => note) ? width >> 1 : width - 12);
  return around(offers, index, Math.min(height, MAX_OFFERS), ({ label, note = "" }, isSelected) => {
    const line = `${marked(fit(oneLine(label), labelWidth), isSelected)}  ${dim(oneLine(note))}`;
    const position = isSelected && offers.length > MAX_OFFERS ? dim(`${index + 1}/${offers.length} `) : "";
    return spread(`  ${line}`, position, width);
  });
}

export function drawPicks(picker: Picker, { width, height }: Size): string[] {
  const picks = matchesIn(picker);
  if (picks.length === 0)
    return [dim(!picker.picks ? "Looking…" : picker.draft.text ? "Nothing matches." : picker.empty)];
  return around(picks, picker.index, height, ({ label, note = "" }, isSelected) =>
    spread(
      marked(oneLine(label), isSelected),
      dim(fit(sanitize(note), Math.min(stringWidth(note), width >> 1))),
      width,
    ),
  );
}

const marked = (label: string, isSelected: boolean) =>
  (isSelected ? accent("› ") : "  ") + (isSelected ? bold : plain)(label);

function around<Item>(items: Item[], index: number, height: number, draw: (item: Item, isSelected: boolean) => string) {
  const top = firstShown(index, items.length, height);
  return items.slice(top, top + Math.max(0, height)).map((item, offset) => draw(item, top + offset === index));
}
