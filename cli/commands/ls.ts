import { homedir } from "node:os";
import { describeWait } from "../../dashboard/keep-alive.ts";
import { describePause, describeStatus, formatCost, formatDuration } from "../../dashboard/text.ts";
import { listingAsJson, type RunListing } from "../../orchestrator/runs/list.ts";
import { isGoing } from "../../state/run-row.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function ls(invocation: Invocation<{ json?: boolean; here?: boolean; live?: boolean }>) {
  const { options } = invocation;
  const { here, live } = options;
  const all = await openService(invocation).list({ here });
  const listings = live ? all.filter(isGoing) : all;
  if (options.json) return printJson([listings.map(listingAsJson)]);
  if (listings.length === 0 && (here || live))
    return print(
      `There is no ${live ? "live " : ""}run${here ? " of this project" : ""}. \`brood ls\` lists all runs.`,
    );
  if (listings.length === 0) return print('There are no runs yet. Try brood demo, or brood run "TASK".');
  const rows = [["RUN", "NAME", "STATUS", "AGE", "COST", "FOLDER", "TASK"], ...listings.map(asRow)];
  const hasNames = listings.some((listing) => listing.status !== "unreadable" && listing.name);
  const runs = table(hasNames ? rows : rows.map((row) => row.toSpliced(1, 1)));
  await print([runs, adviceFor(listings)].filter(Boolean).join("\n\n"));
}

function asRow(listing: RunListing): string[] {
  const age = formatDuration(Date.now() - listing.startedAt);
  if (listing.status === "unreadable") return [listing.run, "", listing.status, age, "", "", ""];
  const { run, name = "", needsPerson, usage, project, title } = listing;
  const state = needsPerson ? "needs you" : describeStatus(listing);
  const status = describeWait(listing) ?? (listing.keptAlive ? `${state}, kept alive` : state);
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
    ...(suspended ? [`To go on with a suspended run: brood resume ${suspended.run}`] : []),
  ].join("\n");
}

const shorten = (folder: string) =>
  `${folder}/`.startsWith(`${homedir()}/`) ? folder.replace(homedir(), "~") : folder;
