import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { put } from "../systems.ts";
import { openSite, range } from "./site.ts";

const SAMPLE_MS = 1000;

/**
 * The whole command. `peaks` has each machine's largest memory in the first half of the tasks, and in the second. To
 * sample that holds up the model, which is in this process, and the more so with more machines.
 */
async function runBatch(servers, { tasks, machines: count, replyMs = 0, isSampled = false, flags }) {
  let asked = 0;
  await using site = await openSite(servers, async ({ task }) => {
    asked++;
    return sleep(replyMs, `Done: ${task}`);
  });
  const machines = [];
  for (const index of range(count)) machines.push(await site.machine(`machine-${index}`, "--runs", "1"));
  const names = range(tasks).map((index) => `Task ${index}`);
  put(join(site.cwd, "tasks.txt"), names.join("\n"));
  const peaks = [0, 0];
  const sampler = setInterval(() => {
    if (!isSampled) return;
    const half = Number(asked > tasks / 2);
    peaks[half] = Math.max(peaks[half], ...machines.map((machine) => machine.pss()));
  }, SAMPLE_MS);
  const startedAt = performance.now();
  const lines = await site
    .brood("batch", "tasks.txt", "--pool", "--concurrency", "4", ...flags)
    .finally(() => clearInterval(sampler));
  const ms = performance.now() - startedAt;
  const results = lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).result);
  assert.deepEqual([results, asked], [names.map((name) => `Done: ${name}`), tasks]);
  return { ms, peaks: peaks.map(Math.round) };
}

export async function moreMachines(servers, { tasks = 400, flags }) {
  const rates = [];
  for (const machines of [1, 2, 4]) {
    const { ms } = await runBatch(servers, { tasks, machines, replyMs: 2000, flags });
    rates.push((tasks * 60_000) / ms);
  }
  const ratio = rates[2] / rates[0];
  return { said: `${rates.map(Math.round).join(", ")} tasks a minute: ${ratio.toFixed(2)} times`, isMet: ratio >= 3.4 };
}

export async function moreTasks(servers, { tasks = 1000, flags }) {
  const small = await runBatch(servers, { tasks, machines: 2, isSampled: true, flags });
  const large = await runBatch(servers, { tasks: 10 * tasks, machines: 2, isSampled: true, flags });
  const ratio = large.ms / small.ms;
  const [before, after] = [small, large].map(({ peaks }) => Math.max(...peaks));
  return {
    said:
      `${Math.round(large.ms / 1000)} s against ${Math.round(small.ms / 1000)} s: ${ratio.toFixed(1)} times. ` +
      `A machine's peak is ${after} MB (${large.peaks.join(" and ")} by halves) against ${before}`,
    isMet: ratio <= 12 && after <= 1.2 * before,
  };
}
