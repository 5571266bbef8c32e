import { once } from "node:events";
import { watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../until.ts";

const LATEST_STRIKE_MS = 40;
const LATEST_GIT_STRIKE_MS = 400;
const LINGERER_START_MS = 4000;
const MOMENT_MS = 10_000;

/** Resolves to the pid of the process that lingers for a fault, if one comes to. */
export const lingererIn = (site, file) => until(() => Number(site.lines(file)[0]), LINGERER_START_MS, 10);

/** Resolves to whether the moment came. With none named, it is any in the agent's next step. */
export function reach(moment, chance, site, news) {
  if (moment === "merge") return untilMerge(site.project, chance);
  if (moment === "approval")
    return once(news, "request.opened", { signal: AbortSignal.timeout(MOMENT_MS) }).catch(() => false);
  return sleep(chance * (moment === "git" ? LATEST_GIT_STRIKE_MS : LATEST_STRIKE_MS), true);
}

/** Until its files are being staged, or put in their places. */
async function untilMerge(project, chance) {
  const watchers = (chance < 0.3 ? [""] : ["bulk-0", "bulk-1"]).map((folder) => watch(join(project, folder)));
  const renamed = new Promise((resolve) => {
    for (const watcher of watchers) watcher.on("change", (type) => type === "rename" && resolve(true));
  });
  const hasCome = await Promise.race([renamed, sleep(MOMENT_MS, false, { ref: false })]);
  for (const watcher of watchers) watcher.close();
  return hasCome;
}
