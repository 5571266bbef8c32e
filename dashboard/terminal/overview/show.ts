import { addAbortListener } from "node:events";
import type { RunRow } from "../../../state/run-row.ts";
import { messageOf } from "../../../system/errors.ts";
import { Bell } from "../bell.ts";
import { takeTerminal } from "../terminal.tsx";
import { drawOverview } from "./draw.ts";
import { RunList } from "./list.ts";

const CLOCK_MS = { countdown: 1000, ages: 20_000 };

interface OverviewOptions {
  out: NodeJS.WriteStream;
  signal: AbortSignal;
  /** Every run, again after each change, until its own signal aborts. */
  follow(signal: AbortSignal, onMissing: (sentence?: string) => void): AsyncIterable<RunRow[]>;
  /** Has the terminal until it resolves. */
  open(run: string): Promise<void>;
}

/** Shows all runs until the person quits or `signal` aborts. Rejects on a fault. Either way the terminal is given back. */
export async function showOverview({ out, signal, follow, open }: OverviewOptions): Promise<void> {
  const list = new RunList();
  const bell = new Bell(out);
  const end = new AbortController();
  const ended = AbortSignal.any([signal, end.signal]);
  const screen = { redraw() {} };
  const followed = (async () => {
    for await (const rows of follow(ended, (missing) => Object.assign(list, { missing }))) {
      list.all = rows;
      bell.look(rows); // Also while one run is open, since another may call.
      screen.redraw();
    }
  })().finally(() => end.abort());
  followed.catch(() => {}); // It is awaited once the terminal is given back.
  try {
    for (let run = await choose(); run !== undefined; run = await choose())
      await open(run).catch((error) => {
        list.error = messageOf(error);
      });
  } finally {
    end.abort();
  }
  await followed;

  async function choose(): Promise<string | undefined> {
    if (ended.aborted) return undefined;
    const { promise: chosen, resolve, reject: fail } = Promise.withResolvers<string | undefined>();
    let drawnAt = 0;
    const terminal = takeTerminal(out, {
      fail,
      draw(size) {
        drawnAt = Date.now();
        return drawOverview(list, size, drawnAt);
      },
      press(keys) {
        for (const key of keys) {
          const next = list.press(key);
          if (next) return resolve(next === "quit" ? undefined : next.open);
        }
        terminal.redraw();
      },
    });
    let isStale = false;
    screen.redraw = () => {
      isStale = out.writableLength > 0; // The terminal has yet to take the last frame.
      if (!isStale) terminal.redraw();
    };
    const clock = setInterval(() => {
      const isCounting = list.all?.some((row) => "resumesAt" in row && row.resumesAt !== undefined);
      if (isStale || isCounting || Date.now() - drawnAt >= CLOCK_MS.ages) screen.redraw();
    }, CLOCK_MS.countdown);
    const listener = addAbortListener(ended, () => resolve(undefined));
    try {
      return await chosen;
    } finally {
      screen.redraw = () => {};
      clearInterval(clock);
      listener[Symbol.dispose]();
      await terminal.release();
    }
  }
}
