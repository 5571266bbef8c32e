import { availableParallelism } from "node:os";
import { COUNTS } from "./findings.ts";

const MAX_SHOWN = 10;

const line = (count, name) => console.log(`${String(count).padStart(6)}  ${name}`);

/** What all the runs add up to. */
export class Tally {
  #goal;
  #runs = [];

  constructor(goal) {
    this.#goal = goal;
  }

  get hasPassed() {
    return this.#landed.length >= this.#goal && this.#findings.length === 0;
  }

  add(plan, result) {
    this.#runs.push({ ...plan, ...result });
    const { landed, findings, isCutShort, seconds, folder } = result;
    const sofar = `${this.#landed.length} of ${this.#goal} after ${Math.round(process.uptime())} s`;
    console.error(`${plan.kind}, seed ${plan.seed}: ${landed.length} faults in ${Math.round(seconds)} s. ${sofar}`);
    if (isCutShort) console.error("  It was cut short, so its faults do not count.");
    if (findings.excuse) console.error(`  Set aside, since the machine was too busy: ${findings.excuse}`);
    for (const { count, text } of findings.all.slice(0, MAX_SHOWN)) console.error(`  ${count}: ${text}`);
    if (findings.all.length > MAX_SHOWN) console.error(`  And ${findings.all.length - MAX_SHOWN} more.`);
    if (folder) console.error(`  It is kept in ${folder}\n  To run it again: ${plan.again}`);
  }

  print(jobs) {
    const seconds = process.uptime();
    const seeds = [...new Set(this.#runs.map(({ seed }) => seed))].sort((a, b) => a - b);
    const which = seeds.length > 1 ? `Seeds ${seeds[0]} to ${seeds.at(-1)}` : `Seed ${seeds[0]}`;
    const machine = `${availableParallelism()} cores, Node ${process.version}`;
    console.log(`${which}, ${Math.round(seconds)} s, ${jobs} at a time, ${machine}\n`);
    line(this.#landed.length, `faults landed, ${(this.#landed.length / seconds).toFixed(1)} a second`);
    console.log("\nBy kind of fault");
    for (const [kind, all] of Map.groupBy(this.#landed.toSorted(), String)) line(all.length, kind);
    console.log("\nBy kind of run");
    for (const [kind, runs] of Map.groupBy(this.#runs, ({ kind }) => kind)) {
      const took = Math.round(runs.reduce((sum, run) => sum + run.seconds, 0));
      line(runs.flatMap(({ landed }) => landed).length, `${kind}: ${runs.length} in ${took} s`);
    }
    console.log("\nWhat the runs did");
    const totals = this.#runs.flatMap(({ findings }) => [...findings.totals]).sort(([a], [b]) => a.localeCompare(b));
    for (const [name, all] of Map.groupBy(totals, ([name]) => name))
      line(
        all.reduce((sum, [, count]) => sum + count, 0),
        name,
      );
    console.log("\nWhat went wrong");
    for (const name of COUNTS) line(this.#findings.filter(({ count }) => count === name).length, name);
  }

  get #landed() {
    return this.#runs.flatMap(({ landed }) => landed);
  }

  get #findings() {
    return this.#runs.flatMap(({ findings }) => findings.all);
  }
}
