import { EventSourceParserStream } from "eventsource-parser/stream";
import { useEffect, useState } from "react";
import { type Feed, HEARTBEAT_MS } from "./api.ts";
import { ask, Refusal } from "./server.ts";

const RETRY_MS = 1000;
const SILENCE_MS = 4 * HEARTBEAT_MS;
/** A browser has six connections to a server for all its tabs, so a hidden one only looks in now and then. */
const HIDDEN_MS = 15_000;

export interface FeedState<Screen> {
  screen?: Screen;
  /** What `screen` is of. Just after a change of the path, it is still the last one. */
  path?: string;
  /** Why there is no such screen. */
  error?: string;
  lost?: { since: number; needsToken: boolean };
}

/** Follows a screen for as long as it is shown, and comes back after a lost connection. */
export function useFeed<Screen extends object>(path: string): FeedState<Screen> {
  const [state, setState] = useState<FeedState<Screen>>({});
  useEffect(() => {
    const done = new AbortController();
    let heardAt = Date.now();
    async function follow() {
      let screen = {} as Screen;
      try {
        for await (const { error, isLast, ...changes } of messagesOf<Screen>(path, done.signal)) {
          heardAt = Date.now();
          if (error) return setState({ error });
          if (Object.keys(changes).length === 0) {
            if (document.hidden && Object.keys(screen).length > 0) return;
            continue;
          }
          const parts = Object.entries({ ...screen, ...changes }).filter(([, value]) => value !== null);
          screen = Object.fromEntries(parts) as Screen;
          setState({ screen, path });
          if (isLast || document.hidden) return;
        }
      } catch (error) {
        const lost = { since: heardAt, needsToken: error instanceof Refusal && error.status === 401 };
        if (!done.signal.aborted)
          setState((last) => ({ ...last, lost: { ...lost, since: last.lost?.since ?? heardAt } }));
      }
    }
    void (async () => {
      while (!done.signal.aborted) {
        await follow();
        await untilDue(document.hidden ? HIDDEN_MS : RETRY_MS);
      }
    })();
    return () => done.abort();
  }, [path]);
  return state;
}

/** It ends only by throwing, or when its reader stops. */
async function* messagesOf<Screen>(path: string, done: AbortSignal): AsyncGenerator<Feed<Screen>> {
  const stop = new AbortController();
  const abort = () => stop.abort();
  done.addEventListener("abort", abort);
  let watchdog = setTimeout(abort, SILENCE_MS);
  try {
    const { body } = await ask(path, { signal: stop.signal });
    const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
    for (let next = await events?.read(); next?.value; next = await events?.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, SILENCE_MS);
      yield JSON.parse(next.value.data || "{}");
    }
    throw new Error("The server has closed the feed.");
  } finally {
    clearTimeout(watchdog);
    done.removeEventListener("abort", abort);
    abort();
  }
}

/** After that long, or as soon as the tab is shown. */
function untilDue(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(due, ms);
    document.addEventListener("visibilitychange", due);
    function due() {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", due);
      resolve();
    }
  });
}
