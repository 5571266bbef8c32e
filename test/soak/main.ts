import { setMaxListeners } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres, startTemporal } from "../support/pool-servers.ts";
import { asOrdinaryUser } from "../support/program.ts";
import { KINDS, planOf } from "./kinds.ts";
import { readOptions } from "./options.ts";
import { Round } from "./round.ts";
import { Tally } from "./tally.ts";

// `npm run soak`. docs/recovery.md gives the options and the method.

const { faults, kinds, seed, jobs, minutes, keepsAllAlive } = readOptions();
const stop = new AbortController();
setMaxListeners(0, stop.signal);
setTimeout(() => stop.abort(new Error(`The soak reached its limit of ${minutes} minutes`)), minutes * 60_000).unref();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort(new Error(signal)));
// A fault of the soak's own must not leave a run's processes behind.
process.on("uncaughtException", (error) => stop.abort(new Error(error.stack)));

const tally = new Tally(faults);
const servers = {};
const compileCache = mkdtempSync(join(tmpdir(), "brood-soak-cache-"));
asOrdinaryUser(compileCache);
let [runs, unassigned] = [0, faults];

/** Plays one run after another. The kinds take turns, and when each has had one, the seed goes up. */
async function work() {
  while (unassigned > 0 && !stop.signal.aborted) {
    const kind = kinds[runs % kinds.length];
    const goal = Math.min(unassigned, KINDS[kind].faults, Math.ceil(faults / kinds.length));
    const plan = planOf(kind, seed + Math.floor(runs / kinds.length), goal, keepsAllAlive);
    runs++;
    unassigned -= goal;
    const result = await new Round(plan, { servers, compileCache, stop: stop.signal }).play();
    tally.add(plan, result);
    // What a failed run did not land is not made up for, or a broken product would be tried until the time limit.
    if (result.findings.all.length === 0) unassigned += Math.max(0, goal - result.landed.length);
  }
}

try {
  // Before any run, because their start holds up this process, which is also every run's model.
  if (kinds.some((kind) => KINDS[kind].isInPool)) {
    servers.postgres = await startPostgres();
    servers.temporal = await startTemporal();
  }
  await Promise.all(Array.from({ length: jobs }, () => work().catch((error) => stop.abort(new Error(error.stack)))));
} finally {
  await Promise.all(Object.values(servers).map((server) => server.close()));
  rmSync(compileCache, { recursive: true });
}
tally.print(jobs);
if (stop.signal.aborted) console.error(stop.signal.reason.message);
process.exit(tally.hasPassed && !stop.signal.aborted ? 0 : 1);
