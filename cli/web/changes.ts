import { diffSheetOf, readWork } from "../../dashboard/digest/work.ts";
import type { ChangesSheet } from "../../dashboard/web/api.ts";
import { undoOffers, workOffers } from "../../state/offers.ts";
import type { OpenRun } from "./open-run.ts";

const MAX_PLACES = 20;

export async function changesOf({ runs, reader }: OpenRun, agent?: string): Promise<ChangesSheet> {
  const { run } = reader.read();
  const offers = { ...workOffers(run, agent), ...undoOffers(run, agent) };
  if (agent) return { offers, own: diffSheetOf(await runs.diff(run, { agent })), places: [], isCut: false };
  const places: ChangesSheet["places"] = [];
  for await (const work of readWork(run, (request) => runs.diff(run, request), await runs.findLeftOut(run)))
    if (places.push({ work, offers: work.by && workOffers(run, work.by.agent) }) > MAX_PLACES) break;
  return { offers, places: places.slice(0, MAX_PLACES), isCut: places.length > MAX_PLACES };
}
