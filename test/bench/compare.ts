// Brood beside its peers, all in one run against one kind of scripted server: npm run bench -- [--runs N] [--only MEASURE] [--peer NAME]
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { brood, installPeers, openaiAgents, piExample, piSubagents, skeleton } from "./systems.ts";
import { benchOf, fanOut, handOff, median, memory } from "./workloads.ts";

const options = {
  runs: { type: "string", default: "5" },
  only: { type: "string" },
  peer: { type: "string", default: "" },
};
const { runs, only, peer: wanted } = parseArgs({ options }).values;

/** Each target is the most that Brood's figure may be, as a share of that peer's. */
const MEASURES = [
  {
    name: "hand-off",
    unit: "ms",
    measure: handOff,
    targets: [
      [piExample, 1 / 20],
      [piSubagents, 0.2],
    ],
  },
  {
    name: "fan-out",
    unit: "ms",
    measure: fanOut,
    targets: [
      [piExample, 1 / 5],
      [openaiAgents, 0.75],
    ],
  },
  {
    name: "memory",
    unit: "MB",
    measure: memory,
    targets: [
      [piExample, 0.4],
      [piSubagents, 0.95],
    ],
  },
].filter(({ name }) => !only || name === only);

installPeers();
// Brood's turn is next to those of the peers that it is closest to, since the machine's speed changes within seconds.
const systems = [skeleton, openaiAgents, brood, piSubagents, piExample];
const benches = systems.filter((system) => system === brood || system.name.includes(wanted)).map(benchOf);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}. Median (least to most) of ${runs} runs.`);
try {
  for (const bench of benches) await memory(bench); // Fills each system's caches.
  for (const { name, unit, measure, targets } of MEASURES) {
    const figures = new Map(benches.map(({ system }) => [system, []]));
    // In turn, so that a slow minute falls on all of them.
    for (let run = 0; run < runs; run++)
      for (const bench of benches) figures.get(bench.system).push(await measure(bench));

    console.log(`\n${name}`);
    const show = (value) => value.toFixed(value < 100 ? 1 : 0);
    for (const [system, values] of figures) {
      console.log(
        `  ${system.name.padEnd(18)} ${show(median(values))} ${unit} (${show(Math.min(...values))} to ${show(Math.max(...values))})`,
      );
    }
    for (const [peer, most] of targets.filter(([peer]) => figures.has(peer))) {
      const share = median(figures.get(brood)) / median(figures.get(peer));
      console.log(`  Brood ÷ ${peer.name}: ${share.toFixed(3)}, at most ${most}: ${share <= most ? "met" : "MISSED"}`);
      if (share > most) process.exitCode = 1;
    }
  }
} finally {
  for (const bench of benches) bench.remove();
}
