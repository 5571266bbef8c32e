import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";
import { KeyedMutex } from "../../../system/keyed-mutex.ts";
import { timeBox } from "../../../system/time-box.ts";
import { schemaErrors } from "./schema-errors.ts";

const MAX_CHECK_MS = 3000;
const MAX_MEMORY_MB = 512;

const threads = new KeyedMutex();

/** As `schemaErrors`, while the supervisor goes on. One runs at a time, however many agents answer at once. */
export function schemaErrorsInThread(json: string, schema: object, signal: AbortSignal): Promise<string | undefined> {
  return threads.runExclusive("one", async () => {
    signal.throwIfAborted();
    // Only `import()` reaches this file, so the bundle keeps it as a file of its own that a thread can start from.
    const thread = new Worker(new URL(import.meta.url), {
      workerData: { schemaCheck: { json, schema } },
      resourceLimits: { maxOldGenerationSizeMb: MAX_MEMORY_MB },
      execArgv: [],
      env: {},
    });
    thread.on("error", () => {}); // One that comes after an abort must not end the process.
    try {
      const [errors] = await once(thread, "message", { signal });
      return errors;
    } finally {
      await thread.terminate();
    }
  });
}

if (workerData?.schemaCheck) {
  const { json, schema } = workerData.schemaCheck;
  parentPort?.postMessage(timeBox(MAX_CHECK_MS, () => schemaErrors(json, schema)));
}
