import type { Key as InkKey } from "ink";

/** A key by name, such as `up`, `ctrl-a`, `alt-enter` or `q`. `text` is what it types, if anything. */
export interface Key {
  name: string;
  text?: string;
}

const NAMED = {
  upArrow: "up",
  downArrow: "down",
  leftArrow: "left",
  rightArrow: "right",
  pageUp: "pageup",
  pageDown: "pagedown",
  home: "home",
  end: "end",
  return: "enter",
  escape: "escape",
  tab: "tab",
  backspace: "backspace",
  delete: "delete",
} satisfies Partial<Record<keyof InkKey, string>>;

/** Ink hands over as one input whatever was read at once: fast typing, or an input method's whole phrase. */
export function keysOf(input: string, flags: Partial<InkKey>): Key[] {
  const named = Object.entries(flags).find(([flag, isSet]) => isSet && flag in NAMED)?.[0] as keyof typeof NAMED;
  // Two that are read at once look like one with Alt.
  if (named === "escape") return Array.from({ length: flags.meta ? 2 : 1 }, () => ({ name: "escape" }));
  const modifier = flags.ctrl ? "ctrl-" : flags.meta || (flags.shift && named === "return") ? "alt-" : "";
  if (named || modifier) return [{ name: modifier + (NAMED[named] ?? input) }];
  // The Enter after a line that was read earlier, and then the start of the next.
  if (/^\r[^\r\n]+\r?$/.test(input)) return [{ name: "enter" }, ...keysOf(input.slice(1), flags)];
  // Only a paste has text after a line break. This terminal did not mark it as one.
  if (/[\r\n][^\r\n]/.test(input)) return [pasted(input)];
  return [...input].map((character) => {
    if (character >= " ") return { name: character, text: character };
    if (character === "\r") return { name: "enter" };
    return { name: character === "\t" ? "tab" : `ctrl-${String.fromCharCode(character.charCodeAt(0) + 96)}` };
  });
}

/** No binding has this name, so pasted text never acts as commands. */
export const pasted = (text: string): Key => ({ name: "paste", text: text.replace(/\r\n?/g, "\n") });

/** The keys that move through a list, and which way. */
export const LIST_STEPS: Record<string, number> = { up: -1, "ctrl-p": -1, down: 1, "ctrl-n": 1 };

const PAGE = 10;
export const PAGED_LIST_STEPS: Record<string, number> = { ...LIST_STEPS, pageup: -PAGE, pagedown: PAGE };
