import { isUtf8 } from "node:buffer";
import type { FileDiff, MergeRequest, UndoRequest } from "../../protocol/changes.ts";
import { readablePatch } from "../../state/diff-text.ts";
import { UsageError } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { describeLeftOut, describeTotal, fileLines } from "../output/digest.ts";
import { print, printJson, tell, write } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";
import { catchSignals } from "../signals.ts";

export async function diff(invocation: Invocation<{ stat?: boolean; json?: boolean }>) {
  const {
    args: [reference, agent],
    options,
  } = invocation;
  const { stat, json } = options;
  const runs = openService(invocation);
  const run = await runs.read(await runs.find(reference));
  const { files, notes } = await runs.diff(run, { agent, statOnly: stat });
  if (json) return printJson([{ files: files.map((file) => asJson(file, stat)), notes }]);
  if (stat && files.length > 0) await print([...fileLines(files), describeTotal(files)].join("\n"));
  // A terminal gets text to read, and anything else the very bytes.
  for (const file of stat ? [] : files)
    await (process.stdout.isTTY ? print(readablePatch(file).replace(/\n$/, "")) : write(file.patch));
  if (files.length === 0)
    tell(`No change ${agent === undefined ? "to your files" : `of agent ${agent}`} is on record.`);
  for (const note of notes) tell(note);
  if (agent === undefined) for (const line of describeLeftOut(run.id, await runs.findLeftOut(run))) tell(line);
}

/** JSON has no room for bytes that are not UTF-8. */
function asJson({ patch, ...file }: FileDiff, statOnly?: boolean) {
  return statOnly ? file : { ...file, patch: isUtf8(patch) ? Buffer.from(patch).toString() : null };
}

type MergeOptions = MergeRequest & { branch?: string; verify?: string };

export async function merge(invocation: Invocation<MergeOptions>) {
  const {
    args: [reference, agent],
    options,
  } = invocation;
  const { markers, branch, verify } = options;
  if (branch === undefined && verify !== undefined)
    throw new UsageError("--verify checks each commit that --branch makes. Add --branch NAME, or leave it out.");
  if (branch !== undefined && markers)
    throw new UsageError("--markers would commit conflict markers to the branch. Give either it or --branch.");
  const runs = openService(invocation);
  const id = await runs.find(reference);
  if (branch !== undefined) return (await import("./land.ts")).land(runs, id, { agent, branch, verify });
  catchSignals(); // Only a second Ctrl-C cuts it short.
  await print((await runs.changes(id).merge({ agent, markers })).message);
  return EXIT.succeeded;
}

export async function undo(invocation: Invocation<UndoRequest>) {
  const {
    args: [reference, agent],
    options,
  } = invocation;
  const { after, redo, uncertain } = options;
  const runs = openService(invocation);
  const id = await runs.find(reference);
  catchSignals();
  const { files, message } = await runs.changes(id).undo({ agent, after, redo, uncertain });
  await print(message);
  const again = ["brood undo", id, agent, after !== undefined && `--after ${after}`, "--redo"]
    .filter(Boolean)
    .join(" ");
  if (!redo && files.length > 0) tell(`To put them back: ${again}`);
}
