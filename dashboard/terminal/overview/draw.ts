import stringWidth from "string-width";
import { isGoing, type ReadableRow, type RunRow } from "../../../state/run-row.ts";
import { describeWait } from "../../keep-alive.ts";
import { describeNeed, describeRow, nameProject, nameRow } from "../../need.ts";
import { describeHoldUp, describePlace } from "../../pool.ts";
import { formatCost, formatUsage, oneLine, plural } from "../../text.ts";
import type { Picture } from "../views/draft.ts";
import { hint } from "../views/guide.ts";
import { BRAND } from "../views/header.ts";
import {
  asManyAsFit,
  box,
  clamp,
  drawTooSmall,
  firstShown,
  fit,
  fitRight,
  inside,
  type Size,
  spread,
  wrap,
} from "../views/layout.ts";
import { LOOKS } from "../views/looks.ts";
import { accent, alarm, bad, bold, dim, good, plain, type Style, wary } from "../views/style.ts";
import type { RunList } from "./list.ts";

const SMALLEST: Size = { width: 24, height: 6 };
const DETAIL_HEIGHT = 6;
/** A terminal that is lower has no detail, and one that is narrower no figures or no folder. */
const ROOM_FOR = { detail: 16, figures: 60, folder: 74 };
const NO_RUNS = 'There are no runs yet. Those that you start show here, as with brood run "TASK" --detach.';

const SIGNS: Record<ReturnType<typeof describeRow>, { sign: string; style: Style }> = {
  ...LOOKS,
  asks: LOOKS.blocked,
  stuck: LOOKS.quiet,
  died: { sign: "■", style: alarm },
  running: { sign: "●", style: good },
  resuming: LOOKS.backoff,
  unreadable: { sign: "✗", style: bad },
};

/** The whole screen: exactly `height` lines, none wider than `width`. */
export function drawOverview(list: RunList, { width, height }: Size, now: number): Picture {
  if (width < SMALLEST.width || height < SMALLEST.height) return { lines: drawTooSmall({ width, height }) };
  const { rows, index } = list.shown;
  const selected = rows[index];
  const detail =
    selected && height >= ROOM_FOR.detail ? drawDetail(selected, { width, height: DETAIL_HEIGHT }, now) : [];
  const missing = wrap(oneLine(list.missing ?? "", 1000), width - 2, alarm)
    .slice(0, list.missing ? Math.floor(height / 6) : 0)
    .map((line) => fit(` ${line}`, width));
  const size = { width, height: height - 2 - detail.length - missing.length };
  const room = inside(size);
  const nothing = !list.all
    ? "Looking…"
    : list.all.length > 0
      ? "No run matches the filter."
      : list.missing
        ? "This machine has no runs."
        : NO_RUNS;
  const lines = selected ? drawRows(rows, index, room, now) : wrap(nothing, room.width, dim);
  const border = {
    title: bold("Runs") + (list.filter.text && wary(` /${oneLine(list.filter.text, 30)}`)),
    foot: rows.length >= room.height ? dim(`${index + 1} of ${rows.length}`) : "",
    style: accent,
  };
  return {
    lines: [
      drawTotals(list.all ?? [], width),
      ...missing,
      ...box(lines, size, border),
      ...detail,
      drawKeys(list, width),
    ],
  };
}

function drawTotals(all: RunRow[], width: number): string {
  const [needy, going] = [all.filter(({ need }) => need).length, all.filter(isGoing).length];
  const counts = [
    needy > 0 ? alarm(`? ${needy} ${needy === 1 ? "needs" : "need"} you`) : "",
    going > 0 ? good(`● ${going} live`) : "",
    dim(plural(all.length, "run")),
  ];
  return fit(`${BRAND} ${asManyAsFit(counts, "  ", width - 8)}`, width);
}

function drawKeys({ error, isFiltering, filter }: RunList, width: number): string {
  if (error) return fit(` ${alarm(oneLine(error))}`, width);
  const keys = isFiltering
    ? [`${accent("/")}${oneLine(filter.text, 30)}▏`, hint("↵", "keep"), hint("esc", "clear")]
    : [hint("↑↓", "move"), hint("↵", "open"), hint("/", "filter"), filter.text && hint("esc", "clear")];
  return `${spread(` ${asManyAsFit(keys, "  ", width - 10)}`, hint(isFiltering ? "^c" : "q", "quit"), width - 1)} `;
}

function drawRows(rows: RunRow[], index: number, { width, height }: Size, now: number): string[] {
  const line = (mark: string, [run = "", status = "", age = "", cost = "", folder = "", task = ""]: string[]) =>
    [
      mark + fit(run, 10),
      fit(status, 12),
      ...(width >= ROOM_FOR.figures ? [fitRight(age, 4), `${fitRight(cost, 6)} `] : []),
      ...(width >= ROOM_FOR.folder ? [fit(folder, clamp(Math.floor(width / 8), 9, 20))] : []),
      task,
    ].join(" ");
  const top = firstShown(index, rows.length, height - 1);
  return [
    dim(line("  ", ["RUN", "STATUS", "AGE", "COST", "FOLDER", "TASK"])),
    ...rows.slice(top, top + height - 1).map((row, offset) => {
      const isSelected = top + offset === index;
      const word = describeRow(row);
      const { sign, style } = SIGNS[word];
      const start = [
        (isSelected ? bold : dim)(row.run),
        (row.need ? alarm : style)(`${sign} ${word}`),
        dim(ageOf(now - row.startedAt)),
      ];
      if (row.status === "unreadable") return line(isSelected ? accent("› ") : "  ", start);
      const need = describeNeed(row) ?? oneLine(describeHoldUp(row.pool) ?? "");
      const task = (isSelected ? bold : plain)(nameRow(row)) + (need ? dim(" · ") + wary(need) : "");
      const cost = row.usage.input > 0 ? formatCost(row.usage.cost) : "";
      const folder = dim(nameProject(row));
      return line(isSelected ? accent("› ") : "  ", [
        ...start,
        cost,
        folder,
        (row.undelivered ? alarm("! ") : "") + task,
      ]);
    }),
  ];
}

function drawDetail(row: RunRow, size: Size, now: number): string[] {
  const { width, height } = inside(size);
  if (row.status === "unreadable") return box(wrap(row.error, width, bad), size, { title: bold(row.run) });
  const why = describeHoldUp(row.pool) ? describePlace(row.pool) : (describeNeed(row) ?? oneLine(row.message ?? ""));
  const news = [why, oneLine(row.undelivered ?? "")].filter(Boolean);
  const said = news.flatMap((text) => {
    const lines = wrap(text, width, wary);
    // Where there is room for one line only, it is cut with a sign of that.
    return news.length === 1 && lines.length > 1 ? [lines[0] ?? "", lines.slice(1).join(" ")] : [wary(text)];
  });
  const lines = [nameRow(row), asManyAsFit(factsOf(row, now), "  ", width), ...said].slice(0, height);
  const note = dim(oneLine(row.project));
  const foot = row.status === "suspended" && !row.keptAlive ? `brood resume ${row.run}` : "";
  return box(lines, size, { title: bold(row.run), note: stringWidth(note) < width - 16 ? note : "", foot });
}

function factsOf(row: ReadableRow, now: number): string[] {
  const counts: Partial<Record<string, number>> = row.agents ?? {};
  const states = Object.entries(LOOKS).map(([state, { sign, style }]) =>
    counts[state] ? `${style(`${sign} ${counts[state]}`)} ${dim(state)}` : "",
  );
  const keptAlive = row.keptAlive ? wary(describeWait(row, now) ?? "") || dim("kept alive") : "";
  const quiet =
    row.quiet.length > 0 ? alarm(`! ${row.quiet.slice(0, 3).join(", ")}${row.quiet.length > 3 ? "…" : ""} quiet`) : "";
  const machine = row.pool?.machine ? dim(`on ${oneLine(row.pool.machine)}`) : "";
  return [machine, keptAlive, quiet, ...states, dim(formatUsage(row.usage))];
}

/** In its largest unit, since a column of hundreds that all tick would only distract. */
function ageOf(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "now";
  return minutes < 60
    ? `${minutes}m`
    : minutes < 2880
      ? `${Math.floor(minutes / 60)}h`
      : `${Math.floor(minutes / 1440)}d`;
}
