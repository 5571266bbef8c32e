import { readFileSync } from "node:fs";
import { sanitize } from "../../dashboard/text.ts";

// A write's failure reaches its callback. Unheard, the same failure as an event would end the process, and a run in it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

/** Nobody reads standard output any more, as after `| head` or when the terminal has closed. */
export class ReaderLeft extends Error {}

const READER_LEFT = new Set(["EPIPE", "ECONNRESET", "EIO", "ERR_STREAM_DESTROYED"]);
const CHUNK_LENGTH = 64 * 1024;

/** Writes to standard output as it is. Resolves once the system has taken it, so a slow reader holds the caller back. */
export function write(text: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (!error) resolve();
      else if (READER_LEFT.has(error.code ?? "")) reject(new ReaderLeft());
      else reject(new Error(`Cannot write to standard output: ${error.message}`));
    });
  });
}

/** Lines for a person, on standard output. */
export function print(text: string): Promise<void> {
  return write(`${sanitize(text)}\n`);
}

/** A reader that leaves, as `head` does, must not cut the command's work short, or change its exit status. */
export function ignoreReaderLeft(error: unknown): void {
  if (!(error instanceof ReaderLeft)) throw error;
}

export const printRegardless = (text: string) => print(text).catch(ignoreReaderLeft);

/** One JSON value a line. What JSON allows raw but a terminal or a line reader would act on is escaped too. */
export async function printJson(values: Iterable<unknown>): Promise<void> {
  let chunk = "";
  for (const value of values) {
    chunk += `${JSON.stringify(value).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escapeCharacter)}\n`;
    if (chunk.length < CHUNK_LENGTH) continue;
    await write(chunk);
    chunk = "";
  }
  if (chunk) await write(chunk);
}

/** Lines for a person, on standard error. */
export function tell(text: string): void {
  process.stderr.write(`${sanitize(text)}\n`);
}

export const warn = (message: string) => tell(`warning: ${message}`);

/** `process.exit` drops whatever a pipe has not taken yet. */
export async function flush(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
}

/**
 * Node writes to a terminal synchronously, and has no public switch for that. One that has stopped reading, after
 * Ctrl-S or behind a frozen ssh, would stop this process and the run that it supervises.
 */
export function neverWaitForTerminal(): void {
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.isTTY) (stream as { _handle?: { setBlocking(isBlocking: boolean): void } })._handle?.setBlocking(false);
  }
}

export function canDrawOn(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb" && !isBackgroundJob();
}

/** The system stops a job that takes the terminal from the background, as in `brood run TASK &`, and its run with it. */
function isBackgroundJob(): boolean {
  if (process.platform !== "linux") return false;
  const stat = readFileSync("/proc/self/stat", "utf8");
  const [_state, _parent, group, _session, _terminal, foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return foreground !== "-1" && foreground !== group;
}

const escapeCharacter = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
