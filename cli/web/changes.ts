import type { WorkSheet } from "../../dashboard/components/sheet.ts";
import { diffSheetOf, readWork } from "../../dashboard/digest/work.ts";
import type { ChangesSheet } from "../../dashboard/web/api.ts";
import type { RunState } from "../../state/state.ts";
import { type OpenRun, ticks } from "./open-run.ts";

/** Each look starts git, so a run that keeps changing files is looked at no more often. */
const TICK_MS = 500;
const MAX_PLACES = 20;

export async function* followChanges(open: OpenRun, agent: string | undefined, signal: AbortSignal) {
  let seen: string | undefined;
  for await (const _ of ticks(signal, TICK_MS)) {
    const { run, supervised } = open.reader.read();
    const now = [open.digest.changesSeq, supervised].join();
    if (now !== seen) yield { changes: await changesOf(open, run, agent) };
    seen = now;
  }
}

async function changesOf({ runs }: OpenRun, run: RunState, agent?: string): Promise<ChangesSheet> {
  const leftOut = await runs.findLeftOut(run);
  const { mergeable, hasUndone } = leftOut;
  const offers = { unmerged: leftOut.unmerged.map((each) => each.agent), mergeable, hasUndone };
  if (agent) return { ...offers, own: diffSheetOf(await runs.diff(run, { agent })), work: [], isCut: false };
  const work: WorkSheet[] = [];
  for await (const place of readWork(run, (request) => runs.diff(run, request), leftOut))
    if (work.push(place) > MAX_PLACES) break;
  return { ...offers, work: work.slice(0, MAX_PLACES), isCut: work.length > MAX_PLACES };
}
