import { homedir } from "node:os";
import { formatCost, formatDuration } from "../../dashboard/text.ts";
import { summarize } from "../../orchestrator/runs/list.ts";
import { storeFolder } from "../../orchestrator/settings/paths.ts";
import { listRuns, type StoredRun } from "../../orchestrator/store/folders.ts";
import { messageOf } from "../../system/errors.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import type { Invocation } from "../program.ts";

type Entry = ReturnType<typeof entryOf>;

export default async function ls({ options }: Invocation<{ json?: boolean }>) {
  const entries = listRuns(storeFolder(process.env)).map(entryOf);
  if (options.json) return printJson([entries]);
  if (entries.length === 0) return print('There are no runs yet. Try brood demo, or brood run "TASK".');
  const runs = table([["RUN", "STATUS", "AGE", "COST", "FOLDER", "TASK"], ...entries.map(rowOf)]);
  await print([runs, adviceFor(entries)].filter(Boolean).join("\n\n"));
}

function entryOf(run: StoredRun) {
  const iso = (time: number) => new Date(time).toISOString();
  try {
    const { status, cause, title, project, usage, startedAt, lastEventAt, requests } = summarize(run);
    const times = { startedAt: iso(startedAt), lastEventAt: iso(lastEventAt) };
    return { run: run.id, status, cause, title, project, usage, ...times, requests };
  } catch (error) {
    return { run: run.id, status: "unreadable" as const, startedAt: iso(run.startedAt), error: messageOf(error) };
  }
}

function rowOf(entry: Entry): string[] {
  const age = formatDuration(Date.now() - Date.parse(entry.startedAt));
  if (entry.status === "unreadable") return [entry.run, entry.status, age, "", "", ""];
  const status = needsPerson(entry) ? "needs you" : entry.status;
  return [entry.run, status, age, formatCost(entry.usage.cost), shorten(entry.project), entry.title];
}

/** Each unreadable run, each that waits for a person, and the newest suspended one as the example for all. */
function adviceFor(entries: Entry[]): string {
  const suspended = entries.find(({ status }) => status === "suspended");
  return [
    ...entries.flatMap(({ error }) => error ?? []),
    ...entries
      .filter(needsPerson)
      .map(({ run }) => `${run} waits for your answer. To see what it asks: brood status ${run}`),
    ...(suspended ? [`To go on with a suspended run: brood resume ${suspended.run}`] : []),
  ].join("\n");
}

const needsPerson = (entry: Entry) => entry.status === "running" && entry.requests > 0;

const shorten = (folder: string) =>
  `${folder}/`.startsWith(`${homedir()}/`) ? folder.replace(homedir(), "~") : folder;
