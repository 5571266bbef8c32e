// Where fan-out's time goes, in the built command: node test/bench/profile.ts [--runs 7] [--functions N] [--export]
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { startCollector } from "./collector.ts";
import { SAMPLED, samplesByFunction, takeProfile } from "./profile/functions.ts";
import { brood } from "./systems.ts";
import { benchOf, fanOut, median } from "./workloads.ts";

const options = { runs: { type: "string", default: "7" }, functions: { type: "string" }, export: { type: "boolean" } };
const { runs, functions, export: exportsSpans } = parseArgs({ options }).values;
const env = exportsSpans ? (await startCollector()).env : {};
const bench = benchOf(brood);
const roleOf = ({ command }) => (command.includes("worker.js") ? "workers" : "supervisor");
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Of all its threads, in milliseconds. */
const cpuOf = ({ pid }) =>
  sum(
    readdirSync(`/proc/${pid}/task`).map((id) =>
      Number.parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8"), 10),
    ),
  ) / 1e6;

/** The clock, and the CPU time used so far, at each request that ends a phase. */
async function phases() {
  const [startedAt, serverBefore] = [performance.now(), process.cpuUsage()];
  const marks = new Map();
  let children = 0;
  const mark = (name) => {
    const clock = performance.now() - startedAt;
    const { supervisor = [], workers = [] } = Object.groupBy(bench.processes(), roleOf);
    const { user, system } = process.cpuUsage(serverBefore);
    marks.set(name, {
      clock,
      supervisor: sum(supervisor.map(cpuOf)),
      workers: sum(workers.map(cpuOf)),
      server: (user + system) / 1000,
      "workers alive": workers.length,
    });
  };
  const ms = await fanOut(bench, {
    env,
    onRequest(who, turn) {
      if (who === "lead") mark(turn === 0 ? "the lead's first request" : `round ${turn} done`);
      else if (turn === 0 && ++children === 4) mark("the fourth child's first request");
    },
  });
  return marks.set("exit", { clock: ms });
}

async function showPhases() {
  const all = [];
  for (let run = 0; run < runs; run++) all.push(await phases());
  const rowOf = (name, row) =>
    Object.keys(row).map((key) => [key, Math.round(median(all.map((marks) => marks.get(name)[key])))]);
  console.log(`Milliseconds so far, of the clock and of CPU time. Medians of ${runs} runs.`);
  console.table(Object.fromEntries(Array.from(all[0], ([name, row]) => [name, Object.fromEntries(rowOf(name, row))])));
  const empty = Array.from({ length: 21 }, () =>
    Number(spawnSync(process.execPath, ["-p", "const { user, system } = process.cpuUsage(); user + system"]).stdout),
  );
  console.log(`This Node needs ${(median(empty) / 1000).toFixed(0)} ms of CPU time before it runs any code.`);
}

async function showFunctions() {
  const profiles = { supervisor: [], workers: [] };
  for (let run = 0; run < runs; run++) {
    await fanOut(bench, {
      env: { ...env, ...SAMPLED },
      async onRequest(who, turn) {
        if (who !== "lead" || turn < 4) return;
        for (const each of bench.processes()) profiles[roleOf(each)].push(await takeProfile(bench.folder, each.pid));
      },
    });
  }
  for (const [role, each] of Object.entries(profiles)) {
    const totals = samplesByFunction(each);
    const percent = (samples) => ((100 * samples) / totals.get("(root)").within).toFixed(1).padStart(6);
    for (const order of ["alone", "within"]) {
      console.log(`\n${role}: % of samples in the function alone, and with what it calls`);
      for (const [name, { alone, within }] of [...totals].sort((a, b) => b[1][order] - a[1][order]).slice(0, functions))
        console.log(`${percent(alone)} ${percent(within)}  ${name}`);
    }
  }
}

try {
  await fanOut(bench, { env }); // Fills the caches.
  await (functions ? showFunctions() : showPhases());
} finally {
  bench.remove();
}
