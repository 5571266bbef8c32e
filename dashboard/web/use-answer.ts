import { useEffect, useEffectEvent, useState } from "react";
import { ask, Refusal } from "./server.ts";

/** A run that keeps changing is asked about no more often than this. */
const AGAIN_MS = 300;

/** Asks the server, and again whenever `version` has moved. The last answer stays until the next has come. */
export function useAnswer<Value>(path: string, version?: string): { value?: Value; error?: string } {
  const [answer, setAnswer] = useState<{ path: string; value?: Value; error?: string }>();
  const latestVersion = useEffectEvent(() => ({ version }));
  useEffect(() => {
    const done = new AbortController();
    const { signal } = done;
    void (async () => {
      let had: { version?: string } | undefined;
      for (; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, AGAIN_MS))) {
        const wanted = latestVersion();
        if (had && had.version === wanted.version) continue;
        try {
          setAnswer({ path, value: await (await ask(path, { signal })).json() });
          had = wanted;
        } catch (error) {
          // The run's feed tells of a lost connection, and this is asked again until it is back.
          if (!(error instanceof Refusal) || error.status === 401) continue;
          setAnswer({ path, error: error.message });
          had = wanted;
        }
      }
    })();
    return () => done.abort();
  }, [path]);
  return answer?.path === path ? answer : {};
}
