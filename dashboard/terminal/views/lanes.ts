import { runningMs } from "../../../state/running-time.ts";
import { type Lane, type Phase, segmentsOf, timeByPhase } from "../../../state/timeline.ts";
import { formatDuration } from "../../text.ts";
import type { Scene } from "../scene.ts";
import { clamp, fit, fitRight, type Size } from "./layout.ts";
import { elapsed } from "./looks.ts";
import { type Listing, labelled } from "./rows.ts";
import { accent, alarm, dim, patient, plain, type Style, thought, wary } from "./style.ts";

const CELLS: Record<Phase | "recovery" | "idle", { sign: string; style: Style }> = {
  model: { sign: "▆", style: thought },
  tool: { sign: "▃", style: accent },
  waiting: { sign: "┄", style: patient },
  backoff: { sign: "░", style: wary },
  recovery: { sign: "↻", style: alarm },
  idle: { sign: " ", style: plain },
};
type Cell = keyof typeof CELLS;

const TOTAL_WIDTH = 6;
const CAUSES_WIDTH = 16;
const TICKS_MS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400].map((s) => s * 1000);

export const LEGEND = (["model", "tool", "waiting", "backoff", "recovery"] as const)
  .map((cell) => `${CELLS[cell].style(CELLS[cell].sign)} ${dim(cell)}`)
  .join("  ");

/** A time axis, and a bar for each agent that has room. */
export function drawLanes(scene: Scene, listing: Listing, { width, height }: Size): string[] {
  const { timeline } = scene;
  const { rows, labelWidth } = labelled(scene, listing, height - 1, Math.floor(width * 0.3));
  const hasCauses = width >= 70 && rows.some(({ agent }) => agent.recoveries > 0);
  const cells = Math.max(1, width - labelWidth - TOTAL_WIDTH - 2 - (hasCauses ? CAUSES_WIDTH : 0));
  const cellMs = Math.max(1, runningMs(scene)) / cells;
  const heading = `${fit("  AGENT", labelWidth)} ${axis(cells, cellMs)} ${fitRight("TIME", TOTAL_WIDTH)}`;
  return [
    dim(hasCauses ? `${heading}  RECOVERIES` : heading),
    ...rows.map(({ agent, label }) => {
      const lane = timeline.get(agent.id);
      if (!lane) return label;
      const total = Object.values(timeByPhase(scene, lane)).reduce((sum, ms) => sum + ms, 0);
      const causes = hasCauses ? `  ${wary([...new Set(lane.marks.map(({ cause }) => cause))].join(", "))}` : "";
      const bar = paint(sample(scene, lane, cells));
      return `${label} ${bar} ${dim(fitRight(total > 0 ? elapsed(total) : "", TOTAL_WIDTH))}${causes}`;
    }),
  ];
}

/** Each cell shows the phase that took most of its time. */
function sample(scene: Scene, lane: Lane, cells: number): Cell[] {
  const totalMs = Math.max(1, runningMs(scene));
  const position = (time: number) => (time / totalMs) * cells;
  const cellAt = (time: number) => clamp(Math.floor(position(time)), 0, cells - 1);
  const bar = new Array<Cell>(cells).fill("idle");
  const shares: Partial<Record<Cell, number>>[] = [];
  for (const segment of segmentsOf(scene, lane)) {
    for (let cell = cellAt(segment.start); cell <= cellAt(segment.end); cell++) {
      const share = shares[cell] ?? {};
      const overlap = Math.min(position(segment.end), cell + 1) - Math.max(position(segment.start), cell);
      const sum = (share[segment.phase] ?? 0) + overlap;
      if (sum > (share[bar[cell] ?? "idle"] ?? 0)) bar[cell] = segment.phase;
      share[segment.phase] = sum;
      shares[cell] = share;
    }
  }
  for (const { at } of lane.marks) bar[cellAt(runningMs(scene, at))] = "recovery";
  return bar;
}

function paint(bar: Cell[]): string {
  let [line, length] = ["", 0];
  for (const [index, cell] of bar.entries()) {
    length++;
    if (cell === bar[index + 1]) continue;
    line += CELLS[cell].style(CELLS[cell].sign.repeat(length));
    length = 0;
  }
  return line;
}

function axis(cells: number, cellMs: number): string {
  const step = TICKS_MS.find((ms) => ms / cellMs >= 9) ?? cells * cellMs;
  let line = "╷0";
  for (let time = step; time / cellMs < cells; time += step) {
    const longer = `${line.padEnd(Math.floor(time / cellMs))}╷${formatDuration(time).replace(/00[a-z]$/, "")}`;
    if (longer.length <= cells) line = longer;
  }
  return fit(line, cells);
}
