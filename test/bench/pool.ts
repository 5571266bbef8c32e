// A pool on real servers, for the built command: node test/bench/pool.ts [--only NAME]... [--tasks N] [--read-only]
import { delimiter, join } from "node:path";
import { parseArgs } from "node:util";
import { startPostgres, startTemporal } from "../support/pool-servers.ts";
import { moreMachines, moreTasks } from "./pool/batches.ts";
import { appendRate, costOfAgent } from "./pool/database.ts";
import { fanOut, firstRequest, takeover } from "./pool/runs.ts";

const MEASURES = {
  "fan-out": fanOut,
  start: firstRequest,
  takeover,
  machines: moreMachines,
  tasks: moreTasks,
  cost: costOfAgent,
  appends: appendRate,
};

const { values } = parseArgs({
  options: { only: { type: "string", multiple: true }, tasks: { type: "string" }, "read-only": { type: "boolean" } },
});
const options = { tasks: values.tasks && Number(values.tasks), flags: values["read-only"] ? ["--read-only"] : [] };

process.env.PATH += delimiter + join(import.meta.dirname, "../../.tools/bin");
const [temporal, postgres] = await Promise.all([startTemporal(), startPostgres()]);
try {
  for (const name of values.only ?? Object.keys(MEASURES)) {
    const { said, isMet = true } = await MEASURES[name]({ temporal, postgres }, options);
    console.log(`${name}: ${said}${isMet ? "" : " MISSED"}`);
    if (!isMet) process.exitCode = 1;
  }
} finally {
  await Promise.all([temporal.close(), postgres.close()]);
}
