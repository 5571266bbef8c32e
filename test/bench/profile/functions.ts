import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const SAMPLED = { NODE_OPTIONS: `--require ${join(import.meta.dirname, "sampler.cjs")}` };

/** Stops a sampled process's profiler, and gives its profile. */
export async function takeProfile(folder, pid) {
  const file = join(folder, `${pid}.cpuprofile`);
  process.kill(pid, "SIGUSR2");
  for (let tries = 0; tries < 1000 && !existsSync(file); tries++) await sleep(10);
  return JSON.parse(readFileSync(file, "utf8"));
}

/** Each function's samples, alone and with what it calls. Samples, unlike times, leave out the wait for a core. */
export function samplesByFunction(profiles) {
  const totals = new Map();
  for (const { nodes } of profiles) {
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const visit = ({ callFrame, hitCount = 0, children = [] }, callers) => {
      const name = `${callFrame.functionName || "(anonymous)"} ${basename(callFrame.url)}`.trim();
      if (name === "(idle)") return 0;
      const within = children.reduce((sum, id) => sum + visit(byId.get(id), [...callers, name]), hitCount);
      const total = totals.get(name) ?? { alone: 0, within: 0 };
      totals.set(name, { alone: total.alone + hitCount, within: total.within + (callers.includes(name) ? 0 : within) });
      return within;
    };
    visit(nodes[0], []);
  }
  return totals;
}
