import { homedir } from "node:os";
import { describeWait } from "../../dashboard/keep-alive.ts";
import { describePause, describeStatus, formatCost, formatDuration } from "../../dashboard/text.ts";
import { listingAsJson, type RunListing } from "../../orchestrator/runs/list.ts";
import { isGoing } from "../../state/run-row.ts";
import { UsageError } from "../../system/errors.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import { NO_RUNS } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function ls(invocation: Invocation<{ json?: boolean; here?: boolean; live?: boolean }>) {
  const { options } = invocation;
  const { here, live } = options;
  const service = openService(invocation);
  const { runs, missing } = await service.reachable({ here });
  const all = await service.list(runs);
  const listings = live ? all.filter(isGoing) : all;
  if (options.json) await printJson([listings.map(listingAsJson)]);
  else if (listings.length > 0 || !missing) await printList(listings, options);
  if (missing) throw new UsageError(`The pool's runs are missing from this list. ${missing}`);
}

async function printList(listings: RunListing[], { here, live }: { here?: boolean; live?: boolean }) {
  if (listings.length === 0 && (here || live))
    return print(
      `There is no ${live ? "live " : ""}run${here ? " of this project" : ""}. \`brood ls\` lists all runs.`,
    );
  if (listings.length === 0) return print(NO_RUNS);
  const rows = [["RUN", "NAME", "STATUS", "AGE", "COST", "FOLDER", "TASK"], ...listings.map(asRow)];
  const hasNames = listings.some((listing) => listing.status !== "unreadable" && listing.name);
  const runs = table(hasNames ? rows : rows.map((row) => row.toSpliced(1, 1)));
  await print([runs, adviceFor(listings)].filter(Boolean).join("\n\n"));
}

function asRow(listing: RunListing): string[] {
  const age = formatDuration(Date.now() - listing.startedAt);
  if (listing.status === "unreadable") return [listing.run, "", listing.status, age, "", "", ""];
  const { run, name = "", needsPerson, usage, project, title, pool } = listing;
  const state = needsPerson ? "needs you" : describeStatus(listing);
  const where = !pool ? "" : pool.machine ? ` on ${pool.machine}` : " (pool)";
  const status = describeWait(listing) ?? `${state}${where}${listing.keptAlive ? ", kept alive" : ""}`;
  return [run, name, status, age, formatCost(usage.cost), shorten(project), title];
}

/** Each unreadable run, each that waits for a person or is paused, and the newest suspended one as the example for all. */
function adviceFor(listings: RunListing[]): string {
  const suspended = listings.find((listing) => listing.status === "suspended" && !listing.keptAlive);
  return [
    ...listings.flatMap((listing) => (listing.status === "unreadable" ? listing.error : [])),
    ...listings
      .filter((listing) => listing.status === "running" && listing.needsPerson)
      .map(({ run }) => `${run} waits for your answer. To see what it asks: brood status ${run}`),
    ...listings.flatMap((listing) =>
      listing.status === "running" && listing.pause ? describePause(listing.run, listing.pause) : [],
    ),
    ...describeWaits(listings),
    ...(suspended ? [`To go on with a suspended run: brood resume ${suspended.run}`] : []),
  ].join("\n");
}

/** Once for all the runs that wait for the same. */
function describeWaits(listings: RunListing[]): string[] {
  const waiting = listings.flatMap((listing) =>
    listing.status === "queued" && listing.pool?.waitingFor ? listing : [],
  );
  return Array.from(
    Map.groupBy(waiting, ({ pool }) => pool?.waitingFor),
    ([sentence, [first, ...others]]) =>
      `${first?.run} ${others.length > 0 ? `and ${others.length} more are` : "is"} queued. ${sentence}`,
  );
}

const shorten = (folder: string) =>
  `${folder}/`.startsWith(`${homedir()}/`) ? folder.replace(homedir(), "~") : folder;
