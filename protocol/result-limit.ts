import { KeptOutput, type OutputStore } from "./kept-output.ts";
import { redact } from "./secrets.ts";

export const MAX_LINES = 2000;
export const MAX_BYTES = 50_000;

/**
 * A text as a model may get it: with no secret, and if it is too long, only its start and where the rest is. The
 * `ending` follows it in either case.
 */
export function limitResult(whole: string, store: OutputStore, ending = ""): string {
  const text = redact(whole, store.secrets);
  if (fits(text + ending)) return text + ending;
  const kept = new KeptOutput(store);
  kept.append(text);
  const where = kept.close();
  const total = countLines(text);
  const notice = (line: number) => `[Cut in line ${line} of ${total}. ${where}]${ending}`;
  const start = startOf(text, notice(total));
  return withNotice(start, notice(countLines(`${start}.`)));
}

/** For a command's output, where the end matters most. */
export function limitOutput(text: string, store: OutputStore): string {
  if (fits(text)) return text;
  const kept = new KeptOutput(store);
  kept.append(text);
  const notice = `[Only the end is shown. ${kept.close()}]`;
  return withNotice(endOf(text, notice), notice);
}

export function fits(text: string): boolean {
  return Buffer.byteLength(text) <= MAX_BYTES && countLines(text) <= MAX_LINES;
}

/** As much of a text's start as fits in a result beside `notice`. */
export function startOf(text: string, notice: string): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(roomBeside(notice)));
  const lines = text.slice(0, read).split(/(?<=\n)/, MAX_LINES - countLines(notice));
  return lines.join("");
}

/** As much of a text's end as fits in a result beside `notice`. */
export function endOf(text: string, notice: string): string {
  const bytes = Buffer.from(text);
  let start = Math.max(0, bytes.length - roomBeside(notice));
  while (isInsideCharacter(bytes, start)) start++;
  const lines = bytes.toString("utf8", start).split(/(?<=\n)/);
  return lines.slice(countLines(notice) - MAX_LINES).join("");
}

export function withNotice(text: string, notice: string): string {
  return text === "" || text.endsWith("\n") ? text + notice : `${text}\n${notice}`;
}

export const roomBeside = (notice: string) => Math.max(0, MAX_BYTES - Buffer.byteLength(notice) - 1);

export const isInsideCharacter = (utf8: Uint8Array, index: number) => (utf8[index] ?? 0) >> 6 === 0b10;

export function countLines(text: string): number {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}
