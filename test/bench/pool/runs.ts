import assert from "node:assert/strict";
import { once } from "node:events";
import { call } from "../../../library/scripted-model.ts";
import { median } from "../workloads.ts";
import { openSite, range } from "./site.ts";

const seconds = (ms) => `${(ms / 1000).toFixed(2)} s`;
const spread = (values) =>
  `${seconds(median(values))} (${seconds(Math.min(...values))} to ${seconds(Math.max(...values))})`;

/** The peers' workload, from the first model request to the command's exit: 4 rounds of 4 children that read 20 files. */
export async function fanOut(servers) {
  let [firstAt, reads] = [0, 0];
  await using site = await openSite(servers, ({ task, turn, results }) => {
    firstAt ||= performance.now();
    if (task === "Lead")
      return turn < 4 ? range(4).map((child) => call("delegate", { task: `Part ${turn}-${child}` })) : "Done";
    if (results[0]?.includes(`file ${turn - 1}, line 59`)) reads++;
    return turn < 20 ? call("read", { path: `file-${turn}.txt` }) : "Read";
  });
  await site.machine("north");
  const time = async (...flags) => {
    [firstAt, reads] = [0, 0];
    assert.deepEqual([await site.brood("run", "Lead", ...flags), reads], ["Done\n", 16 * 20]);
    return performance.now() - firstAt;
  };
  const [here, there] = [[], []];
  for (const round of range(12)) {
    const times = [await time(), await time("--pool")];
    if (round > 0) for (const [index, all] of [here, there].entries()) all.push(times[index]);
  }
  const ratio = median(there) / median(here);
  return { said: `${spread(there)} against ${spread(here)} locally: ${ratio.toFixed(2)} times`, isMet: ratio <= 1.5 };
}

/** Each time with a project that the pool has never seen. */
export async function firstRequest(servers) {
  const times = [];
  for (const _ of range(5)) {
    let askedAt = 0;
    const script = () => {
      askedAt = performance.now();
      return "Done";
    };
    await using site = await openSite(servers, script, { files: 1000 });
    await site.machine("north");
    const sentAt = performance.now();
    assert.equal(await site.brood("run", "Lead", "--pool"), "Done\n");
    times.push(askedAt - sentAt);
  }
  return { said: spread(times), isMet: median(times) < 3000 };
}

/** From the kill to the next model request, with the default lease. */
export async function takeover(servers) {
  const times = [];
  for (const _ of range(3)) {
    const asked = Promise.withResolvers();
    let [killedAt, askedAgainAt] = [0, 0];
    const script = async ({ turn, signal }) => {
      if (turn === 0) return call("bash", { command: "echo more >> file-0.txt" });
      askedAgainAt = performance.now();
      if (!killedAt) await Promise.all([asked.resolve(), once(signal, "abort")]);
      return "Done";
    };
    await using site = await openSite(servers, script, { files: 1000 });
    const machines = [await site.machine("north"), await site.machine("south")];
    const answer = site.brood("run", "Lead", "--pool");
    await asked.promise;
    killedAt = performance.now();
    machines.find((machine) => machine.hasRun()).kill();
    assert.equal(await answer, "Done\n");
    times.push(askedAgainAt - killedAt);
  }
  return { said: `${spread(times)}, with a lease of 30 s`, isMet: Math.max(...times) < 40_000 };
}
