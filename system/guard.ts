import { finished } from "node:stream/promises";
import { endProcesses } from "./processes.ts";

// A process of its own. Brood's workers end their commands when the supervisor dies; another program may not, so
// this one waits for the supervisor's end of its input to close, and then ends all that carries the given mark.

await finished(process.stdin.resume()).catch(() => {});
await endProcesses({ mark: process.argv[2], known: [] });
