import { runningMs } from "../../state/running-time.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import { type Lane, segmentsOf, timeByPhase } from "../../state/timeline.ts";
import type { LaneSheet } from "../components/sheet.ts";

/** A lane in `count` cells. Each has the phase of its longest segment, so that even the briefest agent shows. */
export function laneSheetOf(snapshot: RunSnapshot, lane: Lane, count: number): LaneSheet {
  const cellMs = (runningMs(snapshot) || 1) / count;
  const cellAt = (ms: number) => Math.min(Math.floor(ms / cellMs), count - 1);
  const cells = new Array<string>(count).fill(" ");
  const longest = new Float64Array(count);
  for (const { phase, start, end } of segmentsOf(snapshot, lane)) {
    for (let cell = cellAt(start), last = cellAt(end); cell <= last; cell++) {
      const ms = Math.min(end, (cell + 1) * cellMs) - Math.max(start, cell * cellMs);
      if (ms <= (longest[cell] ?? 0)) continue;
      longest[cell] = ms;
      cells[cell] = phase.charAt(0);
    }
  }
  return {
    cells: cells.join(""),
    marks: [...new Set(lane.marks.map(({ at }) => cellAt(runningMs(snapshot, at))))],
    spentMs: { ...timeByPhase(snapshot, lane) },
  };
}
