import { styleText } from "node:util";

export type Style = (text: string) => string;

// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with one
const COLOURS = /\x1b\[[39]\dm/g;

function style(format: Parameters<typeof styleText>[0]): Style {
  const [open, close] = styleText(format, "|", { validateStream: false }).split("|");
  return (text) => text && `${open}${text}${close}`;
}

// Only the terminal's own palette and no backgrounds, so that the views suit light and dark themes alike.
export const plain: Style = (text) => text;
export const bold = style("bold");
export const dim = style("dim");
export const italic = style("italic");
export const underlined = style("underline");
export const struck = style("strikethrough");
export const aside = style(["dim", "italic"]);
export const accent = style("cyan");
export const chip = style(["cyan", "inverse", "bold"]);
export const good = style("green");
export const bad = style("red");
export const wary = style("yellow");
export const alarm = style(["yellow", "bold"]);
export const thought = style("magenta");
export const patient = style("blue");

/** Weight and inversion stay: they are no colours. */
export const withoutColour = (line: string) => line.replace(COLOURS, "");
