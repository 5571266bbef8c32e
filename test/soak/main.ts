import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { Deck } from "./deck.ts";
import { KINDS, noFindings, Round } from "./round.ts";

// npm run soak -- [--faults 1000] [--seed 1] [--minutes 20] [--only KIND] [--keep-alive]. docs/recovery.md gives the method.

const FAULTS_A_RUN = 100;

const { values } = parseArgs({
  options: {
    faults: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    minutes: { type: "string", default: "20" },
    only: { type: "string" },
    "keep-alive": { type: "boolean" },
  },
});
const [faults, seed, minutes] = ["faults", "seed", "minutes"].map((name) => {
  if (/^[1-9]\d{0,5}$/.test(values[name])) return Number(values[name]);
  console.error(`--${name} takes a whole number from 1 to 999999, not "${values[name]}".`);
  return process.exit(2);
});
if (values.only !== undefined && !KINDS.includes(values.only)) {
  console.error(`--only takes one of ${KINDS.join(", ")}, not "${values.only}".`);
  process.exit(2);
}

const stop = new AbortController();
setTimeout(() => stop.abort(new Error(`The soak reached its limit of ${minutes} minutes`)), minutes * 60_000).unref();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort(new Error(signal)));

const deck = new Deck(seed);
const findings = noFindings();
const totals = { runs: 0 };

try {
  while (deck.landed.length < faults) {
    const goal = Math.min(faults, (totals.runs + 1) * FAULTS_A_RUN);
    const isKeptAlive = values["keep-alive"] || Math.floor(totals.runs / KINDS.length) % 2 === 1;
    const kind = {
      kind: values.only ?? KINDS[totals.runs % KINDS.length],
      isOrdinary: totals.runs % 2 === 1,
      isKeptAlive,
    };
    const result = await new Round(deck, goal, stop.signal, kind).play();
    for (const [name, count] of Object.entries(result.totals)) totals[name] = (totals[name] ?? 0) + count;
    for (const [name, found] of Object.entries(result.findings)) {
      findings[name].push(...found);
      for (const finding of found) console.error(`${name}: ${finding}`);
    }
    console.error(`${deck.landed.length} of ${faults} faults after ${Math.round(process.uptime())} s`);
  }
} catch (error) {
  process.exitCode = 1;
  console.error(stop.signal.aborted ? stop.signal.reason.message : error);
}

const line = (count, name) => console.log(`${String(count).padStart(6)}  ${name}`);
console.log(
  `Seed ${seed}, ${Math.round(process.uptime())} s, ${availableParallelism()} cores, Node ${process.version}\n`,
);
line(deck.landed.length, "faults landed");
for (const [kind, landed] of Map.groupBy(deck.landed.toSorted(), (kind) => kind)) line(landed.length, `  ${kind}`);
for (const [name, count] of Object.entries(totals)) line(count, name);
console.log();
for (const [name, found] of Object.entries(findings)) line(found.length, name);
process.exit(Object.values(findings).flat().length > 0 ? 1 : process.exitCode);
