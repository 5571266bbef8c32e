// Measures the built command at a usual size and at ten times that, on Linux:
//   node test/bench/scale.ts [--only NAME] [--minutes 10]
import { availableParallelism, cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { table } from "../../cli/output/table.ts";
import { changes } from "./scale/changes.ts";
import { concurrency, resume } from "./scale/memory.ts";
import { page } from "./scale/page.ts";
import { report } from "./scale/report.ts";
import { dashboard, idle } from "./scale/screens.ts";
import { events, ls, usage } from "./scale/stored.ts";
import { batch, children, queue, task, turns } from "./scale/work.ts";

const USUAL = { batch, turns, resume, concurrency, changes, events, ls, usage, dashboard, idle, page };
/** The largest inputs. These run only when named. */
const EXTREME = { queue, children, task, report };
/** Ten times the work may cost this much more: ten times, and room for noise. */
const MAX_GROWTH = 12;

const { values: options } = parseArgs({
  options: { only: { type: "string" }, minutes: { type: "string", default: "0.25" } },
});
const all = { ...USUAL, ...EXTREME };
const minutes = Number(options.minutes);
if ((options.only && !Object.hasOwn(all, options.only)) || !(minutes > 0)) {
  console.error(`--only takes one of ${Object.keys(all).join(", ")}. --minutes is how long a screen is watched.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
for (const name of options.only ? [options.only] : Object.keys(USUAL)) {
  const { title, sizes, limits = {}, measure } = all[name];
  const results = [];
  for (const size of sizes) results.push(await measure(size, { minutes }));
  const rows = Object.keys(results[0]).map((figure) => {
    const values = results.map((result) => result[figure]);
    return [`  ${figure}`, ...values.map(format), verdictOn(values, limits[figure])];
  });
  console.log(`\n${table([[`${name}: ${title}`.padEnd(44), ...sizes.map(format), ""], ...rows])}`);
}

/** A figure with a limit, or one for each size, must stay under it. Any other may grow no faster than the work. */
function verdictOn([usual, tenfold], limit) {
  if (limit === undefined && tenfold === undefined) return "";
  const [isMet, claim] =
    limit === undefined
      ? [tenfold / usual <= MAX_GROWTH, `grows ${format(tenfold / usual)} times, at most ${MAX_GROWTH}`]
      : [
          [usual, tenfold ?? usual].every((value, at) => value < (limit[at] ?? limit)),
          `under ${[limit].flat().map(format).join(" and ")}`,
        ];
  if (!isMet) process.exitCode = 1;
  return `${isMet ? "met" : "MISSED"}: ${claim}`;
}

function format(value) {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });
}
