import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { MAX_LINES } from "../../../protocol/result-limit.ts";
import { Countdown } from "../../../system/countdown.ts";
import { Semaphore } from "../../calls/semaphore.ts";
import { unlessAborted } from "../unless-aborted.ts";

/** For one batch, which takes a sound pattern some milliseconds. */
const MAX_MATCH_MS = 10_000;
/** Each takes some 10 MB before it has any text. */
const MAX_THREADS = 4;

const threads = new Semaphore(MAX_THREADS);

/** Source text, so that the thread needs no file of its own beside the bundle. */
const PROGRAM = String.raw`
  const { parentPort } = require("node:worker_threads");
  parentPort.on("message", ({ pattern, texts, most }) => {
    const hits = [];
    for (let text = 0; text < texts.length; text++) {
      const lines = texts[text].split("\n");
      if (lines.at(-1) === "") lines.pop();
      for (let line = 0; line < lines.length && hits.length < most; line++) {
        const content = lines[line].endsWith("\r") ? lines[line].slice(0, -1) : lines[line];
        const column = content.search(pattern);
        if (column !== -1) hits.push({ text, line, column, content });
      }
    }
    parentPort.postMessage(hits);
  });
`;

export interface Hit {
  /** Which text, which of its lines and where in that line, each from 0. */
  text: number;
  line: number;
  column: number;
  content: string;
}

/**
 * Runs a model's patterns in a thread. A regular expression can backtrack for years, and on the worker's own thread
 * that would silence its heartbeat and could not be stopped.
 */
export class Matcher {
  readonly #thread = new Worker(PROGRAM, { eval: true, execArgv: [], env: {} });
  readonly #failed = new AbortController();
  readonly #signal: AbortSignal;

  /** Lends a matcher to one search, when its turn has come. */
  static lend<Result>(signal: AbortSignal, search: (matcher: Matcher) => Promise<Result>): Promise<Result> {
    const found = threads.run(async () => {
      signal.throwIfAborted();
      const matcher = new Matcher(signal);
      return search(matcher).finally(() => matcher.#thread.terminate());
    });
    return unlessAborted(found, signal);
  }

  private constructor(signal: AbortSignal) {
    this.#signal = AbortSignal.any([signal, this.#failed.signal]);
    this.#thread.on("error", (error) => this.#failed.abort(error));
  }

  /** The lines that match, or the first of them when there are more than a result holds. One request at a time. */
  async match(pattern: RegExp, texts: string[]): Promise<Hit[]> {
    if (texts.length === 0) return [];
    const countdown = new Countdown(MAX_MATCH_MS, () =>
      this.#failed.abort(new Error("The pattern takes too long to match. Simplify it: avoid repeats such as (a+)+.")),
    );
    try {
      this.#thread.postMessage({ pattern, texts, most: 2 * MAX_LINES });
      const [hits] = await unlessAborted(once(this.#thread, "message"), this.#signal);
      return hits;
    } finally {
      countdown.stop();
    }
  }
}
