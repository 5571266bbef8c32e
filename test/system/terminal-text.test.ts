import { expect, test } from "vitest";
import { asShown, TerminalText } from "../../system/text/terminal-text.ts";

const CASES = [
  ["colours", "\x1b[1;31merror\x1b[0m: no\x1b(B\n", "error: no\n"],
  ["a bar", "start\n 1%\r 50%\r100%\ndone\n", "start\n100%\ndone\n"],
  ["a shorter line over a longer", "downloading\rok\n", "okwnloading\n"],
  ["erasing", "downloading\r\x1b[Kok\nabc\x1b[2K\x1b[1Gd\n", "ok\nd\n"],
  ["a spinner", "wait |\b/\b-\bok\n", "wait ok\n"],
  ["several bars", "a 0%\nb 0%\n\x1b[2Aa 9%\n\x1b[Bend\n", "a 9%\nb 0%\nend\n"],
  ["a block drawn again", "keep\none\ntwo\n\x1b[2F\x1b[Jthree\n", "keep\nthree\n"],
  ["a saved place", "\x1b7one\ntwo\x1b8\x1b[Jthree\n", "three\n"],
  ["a step below the last line", "error\x1b[Enext\n", "error\nnext\n"],
  ["CRLF", "a\r\nb\r\n", "a\nb\n"],
  ["titles and links", "\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\\n", "link\n"],
  ["a cleared screen", "warning\x1b[H\x1b[2Jfresh\n", "warning\nfresh\n"],
  ["plain text", "a\tb\n\n  c", "a\tb\n\n  c"],
];

test.each(CASES)("%s come out as a terminal shows them, wherever the stream is cut", (_, output, shown) => {
  for (let cut = 0; cut <= output.length; cut++) {
    const terminal = new TerminalText();
    expect(terminal.write(output.slice(0, cut)) + terminal.write(output.slice(cut)) + terminal.end()).toBe(shown);
  }
});

test("a flood passes through whole, and only its end is held", () => {
  const lines = Array.from({ length: 5000 }, (_, index) => `${index}\n`).join("");
  for (const flood of [lines, "x".repeat(200_000), lines.replaceAll("\n", "\x1b[m\n")]) {
    const terminal = new TerminalText();
    const [settled, held] = [terminal.write("> ") + terminal.write(flood), terminal.end()];
    expect(settled + held).toBe(`> ${flood.replaceAll("\x1b[m", "")}`);
    expect(held.length).toBeLessThan(2000);
  }
  expect(asShown(`${lines}\x1b[Alast\n`)).toBe(lines.replace("4999", "last"));
});
