import { expect } from "vitest";

/** What differs from one run to the next. */
const VARYING = [
  [/\b[0-9a-f]{10}([0-9a-f]{30})?\b/g, "ID"],
  [/\b(\d+(\.\d+)?(ms|s|m|h))+\b/g, "TIME"],
  [/<?\$\d*\.\d+/g, "COST"],
  [/\b\d+\.\d[kM]\b|\b\d+k?(?= tokens| +COST)/g, "TOKENS"],
  [/(?<=127\.0\.0\.1:)\d+/g, "PORT"],
  // The widths of a table's columns follow from those.
  [/(?<=\S) +/g, " "],
  [/ +$/gm, ""],
];

const steady = (text) => VARYING.reduce((text, [pattern, mark]) => text.replace(pattern, mark), text);

/** Whether `printed` has the lines that a page shows, whole and one after another. A line `…` stands for any lines. */
export function isShownIn(printed, shown) {
  let rest = `\n${steady(printed)}\n`;
  return steady(shown.trimEnd())
    .split("\n…\n")
    .every((stretch) => {
      const at = rest.indexOf(`\n${stretch}\n`);
      rest = rest.slice(at + stretch.length + 1);
      return at >= 0;
    });
}

/** The pages call the project and the provider by names that a reader might have. */
export function expectShown(machine, printed, shown) {
  const named = printed
    .replaceAll(machine.cwd, "/home/you/shop")
    .replaceAll(machine.provider.url, "https://api.anthropic.com");
  expect(isShownIn(named, shown), `The page shows:\n${shown}\nBrood printed:\n${named}`).toBe(true);
}
