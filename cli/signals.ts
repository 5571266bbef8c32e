import { exitAfter, STOP_SIGNALS, type StopSignal } from "./exit.ts";

/** `npm` and `timeout` pass on a signal that the whole group got as well. An echo so soon is no second Ctrl-C. */
const ECHO_MS = 100;

interface Signals {
  /** The one that came first, if any has. */
  readonly first?: StopSignal;
  /** Resolves to it. */
  readonly received: Promise<StopSignal>;
  /** Suspends this run at the first signal, which may have come already. */
  suspend(run: { suspend(why: { signal: StopSignal }): void; outcome: Promise<unknown> }): void;
  /** For a terminal in raw mode, where Ctrl-C is a key and sends no signal. */
  interrupt(): void;
}

/**
 * A first signal suspends the run. Ctrl-C after it, or any signal once the run has ended, calls `beforeExit` and
 * exits at once. That loses nothing: the journal is always whole, and workers end when their supervisor does.
 */
export function catchSignals(beforeExit?: () => Promise<void>): Signals {
  const first = Promise.withResolvers<StopSignal>();
  let firstAt: number | undefined;
  let firstSignal: StopSignal | undefined;
  let hasEnded = false;

  async function receive(signal: StopSignal, echoMs: number): Promise<void> {
    const isRepeat = firstAt !== undefined && performance.now() - firstAt >= echoMs;
    const isUrgent = firstAt === undefined ? hasEnded : isRepeat && (signal === "SIGINT" || hasEnded);
    firstAt ??= performance.now();
    firstSignal ??= signal;
    first.resolve(signal);
    if (!isUrgent) return;
    await beforeExit?.();
    process.exit(exitAfter(signal));
  }

  for (const signal of STOP_SIGNALS) process.on(signal, () => receive(signal, ECHO_MS));
  return {
    get first() {
      return firstSignal;
    },
    received: first.promise,
    interrupt: () => receive("SIGINT", 0),
    suspend(run) {
      void first.promise.then((signal) => hasEnded || run.suspend({ signal }));
      void Promise.allSettled([run.outcome]).then(() => {
        hasEnded = true;
      });
    },
  };
}

/** For a screen that only looks on. Its reason is then the exit status. */
export function quitOnSignals(): AbortController {
  const quit = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => quit.abort(exitAfter(signal)));
  return quit;
}

/** Aborts at the first signal. Ctrl-C after it exits at once, so what the command has started must end by itself. */
export function stopOnSignals(onFirst?: () => void): AbortSignal {
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      if (!stop.signal.aborted) onFirst?.();
      else if (signal === "SIGINT") process.exit(exitAfter(signal));
      stop.abort();
    });
  }
  return stop.signal;
}
