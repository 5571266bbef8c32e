// What exporting traces adds to fan-out, for the built command: node test/bench/traces.ts [--pairs 60]
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { startCollector } from "./collector.ts";
import { brood } from "./systems.ts";
import { benchOf, fanOut } from "./workloads.ts";

/** The run, 17 attempts, 341 requests and 336 calls. */
const SPANS = 695;
const MAX_PERCENT = 7;
const pairs = Number(parseArgs({ options: { pairs: { type: "string", default: "60" } } }).values.pairs);
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

const collector = await startCollector();
const bench = benchOf(brood);

async function traced() {
  collector.spans = 0;
  const ms = await fanOut(bench, { env: collector.env });
  assert.equal(collector.spans, SPANS, "spans that arrived");
  return ms;
}

try {
  await traced(); // Fills the caches.
  const [plain, added] = [[], []];
  // One run varies by more than is to be measured. So they come in pairs, each in the other order from the last.
  for (let pair = 0; pair < pairs; pair++) {
    const first = pair % 2 ? await traced() : undefined;
    plain.push(await fanOut(bench));
    added.push((first ?? (await traced())) - plain.at(-1));
  }
  const percent = (ms) => (100 * ms) / mean(plain);
  const error = Math.sqrt(mean(added.map((ms) => (ms - mean(added)) ** 2)) / (pairs - 1));
  const isMet = percent(mean(added)) < MAX_PERCENT;
  console.log(
    `Export adds ${mean(added).toFixed(0)} ms to ${mean(plain).toFixed(0)}: ${percent(mean(added)).toFixed(1)}% ` +
      `(standard error ${percent(error).toFixed(1)}) over ${pairs} pairs. Under ${MAX_PERCENT}%: ${isMet ? "met" : "MISSED"}`,
  );
  if (!isMet) process.exitCode = 1;
} finally {
  bench.remove();
}
