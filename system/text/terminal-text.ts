// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what this file is about

/** How far up a program can go to draw again. */
const MAX_ROWS = 200;
/** A longer line is no progress bar, and is let go as it is. */
const MAX_LINE = 64 * 1024;
const MAX_SEQUENCE = 4096;
const MAX_MOVE = 1000;

const CODE = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\r\n\x07\x08]/g;
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b\n]*\x1b?|[ -/]*)$/;
const HAS_CODE = /[\x1b\r\x07\x08]/;

const lettersOf = (text: string) => text.replace(/\P{L}/gu, "");

/** Output as a terminal would finally show it. */
export function asShown(output: string): string {
  const terminal = new TerminalText();
  return terminal.write(output) + terminal.end();
}

/**
 * Turns a stream of output into what a terminal would finally show: no colours, and of a line that was drawn many
 * times only the last. A screen that is cleared is kept, as if it had scrolled away.
 */
export class TerminalText {
  /** Whether letters were drawn over with no erasing. A carriage return that is only data does that, and few bars do. */
  hasCoveredWords = false;
  #lines = [""];
  #row = 0;
  #column = 0;
  #saved = { rowsBelow: 0, column: 0 };
  #unfinished = "";
  #settled = "";

  /** Returns the text that can no longer change. */
  write(output: string): string {
    const text = this.#unfinished + output;
    this.#unfinished = UNFINISHED.exec(text.slice(-MAX_SEQUENCE))?.[0] ?? "";
    this.#interpret(this.#skipPlainLines(text.slice(0, text.length - this.#unfinished.length)));
    const excess = Math.min(this.#lines.length - MAX_ROWS, this.#row);
    if (excess > 0) this.#settled += `${this.#lines.splice(0, excess).join("\n")}\n`;
    this.#row -= Math.max(0, excess);
    return this.#takeSettled();
  }

  /** The rest as it stands, which may yet be drawn over. */
  get unsettled(): string {
    return this.#lines.join("\n");
  }

  /** Returns the rest. */
  end(): string {
    this.#settleAll();
    return this.#takeSettled();
  }

  /** Most output is plain, and a flood of it must not be taken line by line. */
  #skipPlainLines(text: string): string {
    if (this.#row < this.#lines.length - 1 || this.#column !== this.#line.length || HAS_CODE.test(text)) return text;
    let cut = text.length;
    for (let rows = 0; rows <= MAX_ROWS && cut > 0; rows++) cut = text.lastIndexOf("\n", cut - 1);
    if (cut <= 0) return text;
    this.#settleAll();
    this.#settled += text.slice(0, cut + 1);
    return text.slice(cut + 1);
  }

  #interpret(text: string): void {
    let at = 0;
    for (const { 0: code, 1: parameters = "", 2: command, index } of text.matchAll(CODE)) {
      this.#print(text.slice(at, index));
      this.#obey(command ?? code, Math.min(Number.parseInt(parameters, 10) || 0, MAX_MOVE));
      at = index + code.length;
    }
    this.#print(text.slice(at));
  }

  #print(text: string): void {
    if (text === "") return;
    const line = this.#line;
    const start = this.#column === line.length ? line : line.slice(0, this.#column).padEnd(this.#column);
    const covered = line.slice(this.#column, this.#column + text.length);
    if (covered) this.hasCoveredWords ||= !lettersOf(text).startsWith(lettersOf(covered));
    this.#column += text.length;
    this.#line = start + text + (this.#column < line.length ? line.slice(this.#column) : "");
    if (this.#column > MAX_LINE) this.#settleAll();
  }

  #obey(command: string, number: number): void {
    const [count, column] = [number || 1, this.#column];
    if (["\n", "B", "E"].includes(command) && this.#row === this.#lines.length - 1) this.#lines.push("");
    if (command === "J" && number === 0) this.#lines.length = this.#row + 1;

    if (command === "\n" || command === "E") this.#move(count, 0);
    else if (command === "\r" || command === "G") this.#move(0, count - 1);
    else if (command === "\b" || command === "D") this.#move(0, column - count);
    else if (command === "C") this.#move(0, column + count);
    else if (command === "A") this.#move(-count, column);
    else if (command === "B") this.#move(count, column);
    else if (command === "F") this.#move(-count, 0);
    else if (command === "s" || command === "\x1b7") this.#saved = { rowsBelow: 0, column };
    else if (command === "u" || command === "\x1b8") this.#move(-this.#saved.rowsBelow, this.#saved.column);
    else if (command === "K" || (command === "J" && number === 0)) this.#eraseInLine(number);
    else if (["J", "H", "f", "\x1bc"].includes(command)) this.#newScreen();
  }

  #move(rows: number, column: number): void {
    const row = Math.max(0, Math.min(this.#row + rows, this.#lines.length - 1));
    this.#saved.rowsBelow += row - this.#row;
    this.#row = row;
    this.#column = Math.max(0, Math.min(column, MAX_LINE));
  }

  #eraseInLine(part: number): void {
    const after = part === 1 ? this.#line.slice(this.#column + 1) : "";
    this.#line = part === 0 ? this.#line.slice(0, this.#column) : after && " ".repeat(this.#column + 1) + after;
  }

  #newScreen(): void {
    if (this.#lines.at(-1) !== "") this.#lines.push("");
    this.#settleAll();
  }

  #settleAll(): void {
    this.#settled += this.#lines.join("\n");
    this.#lines = [""];
    this.#row = this.#column = 0;
  }

  #takeSettled(): string {
    const settled = this.#settled;
    this.#settled = "";
    return settled.toWellFormed();
  }

  get #line(): string {
    return this.#lines[this.#row] ?? "";
  }

  set #line(text: string) {
    this.#lines[this.#row] = text;
  }
}
