import { MAX_TASK_BYTES } from "../../protocol/plan.ts";
import { UsageError } from "../../system/errors.ts";

// A default ends at the next `${`, or a template full of unclosed ones would be searched to its end for each.
const PLACEHOLDER =
  /\$(?:ARGUMENTS\[(\d+)\]|ARGUMENTS\b|@|([1-9])(?![\d]|[.,]\d)|\{(\d+|@|ARGUMENTS)(?::-((?:(?!\$\{)[^}])*)|:(\d+)(?::(\d+))?)?\})/g;
const WORD = /(?:"([^"]*)"|'([^']*)'(?!\S)|(\S+))\s*/g;

/** In one pass, so that a `$1` inside an argument stays as it was typed. What no placeholder takes goes at the end. */
export function fillTemplate(template: string, args: string): string {
  const words = Array.from(args.matchAll(WORD), ([typed, double, single, bare]) => ({
    typed,
    value: double ?? single ?? bare,
    isUsed: false,
  }));
  let areAllUsed = false;
  let length = 0;

  function take(start: number, count: number): string {
    const taken = words.slice(start, start + count);
    for (const word of taken) word.isUsed = true;
    return taken.map(({ value }) => value).join(" ");
  }

  function textFor([index, digit, braced, otherwise = "", from, count]: (string | undefined)[]): string {
    if (index) return take(Number(index), 1);
    if (from) return take(Math.max(0, Number(from) - 1), Number(count ?? words.length));
    const position = Number(digit ?? braced);
    areAllUsed ||= !position;
    return (position ? take(position - 1, 1) : args) || otherwise;
  }

  const filled = template.replace(PLACEHOLDER, (_, ...groups) => {
    const text = textFor(groups);
    // Counted as it grows, since the whole may not fit in memory.
    length += text.length;
    if (length > MAX_TASK_BYTES)
      throw new UsageError(
        "The template expands to over 4 MB. Put the material in a file, and name that file instead.",
      );
    return text;
  });
  const unused = areAllUsed ? [] : words.filter(({ isUsed }) => !isUsed);
  return unused.length > 0 ? `${filled}\n\n${unused.map(({ typed }) => typed).join("")}`.trim() : filled;
}
