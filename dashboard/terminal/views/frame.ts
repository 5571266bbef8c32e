import { oneLine } from "../../text.ts";
import type { Situation } from "../input/context.ts";
import type { Scene, Ui } from "../scene.ts";
import { drawDetail } from "./detail.ts";
import { drawDock } from "./dock.ts";
import type { Picture } from "./draft.ts";
import { drawFooter, drawHelp } from "./guide.ts";
import { BRAND, drawHeader } from "./header.ts";
import { drawLanes, LEGEND } from "./lanes.ts";
import { box, clamp, drawTooSmall, inside, type Size, wrap } from "./layout.ts";
import { drawReview } from "./review.ts";
import type { Listing, Row } from "./rows.ts";
import { accent, bold, dim, wary } from "./style.ts";
import { drawTree } from "./tree.ts";

const SMALLEST: Size = { width: 24, height: 8 };
/** From this width on, the detail lies beside the tree instead of below it. */
const WIDE = 170;
/** A box's two edges and its heading. */
const LIST_TRIM = 3;
const LOWEST_PANE = 3;
const LOWEST_DETAIL = 5;
/** The most that the tree takes of a conversation: of the height, or of a wide screen's width. */
const TREE_SHARE = 0.4;
const WELCOME =
  "Give the lead a task. It hands parts to other agents, and you can watch and steer each of them here.\n\n/help lists the commands and keys, and /resume opens an earlier conversation.";

type Pane = (room: Size) => string[];

export interface Frame extends Picture {
  /** The room inside the detail or the patch, which scrolling needs to know. */
  detail?: Size;
}

/** The whole screen: exactly `height` lines, none wider than `width`. */
export function drawFrame(situation: Situation, { width, height }: Size): Frame {
  if (width < SMALLEST.width || height < SMALLEST.height) {
    return { lines: drawTooSmall({ width, height }) };
  }
  const { scene, ui, listing } = situation;
  const header = scene ? drawHeader(scene, width) : [BRAND];
  const room = height - header.length - 1;
  const dock = ui.help ? { lines: [] } : drawDock(scene, ui, { width, height: room });
  const size = { width, height: room - dock.lines.length };
  const body: Frame = ui.help
    ? { lines: drawHelp(ui, size) }
    : size.height < LOWEST_PANE
      ? { lines: [] }
      : scene
        ? drawPanes(scene, ui, listing, size)
        : { lines: ["", ...wrap(WELCOME, width - 2, (line) => ` ${dim(line)}`)] };
  const above = [...header, ...Array.from({ length: size.height }, (_, row) => body.lines[row] ?? "")];
  return {
    lines: [...above, ...dock.lines, drawFooter(situation, width)],
    cursor: dock.cursor && { x: dock.cursor.x, y: dock.cursor.y + above.length },
    detail: body.detail,
  };
}

function drawPanes(scene: Scene, ui: Ui, listing: Listing, size: Size): Frame {
  if (ui.review) return drawReview(scene, ui.review, size);
  const agent = listing.rows[listing.index]?.agent;
  const list = (page: Ui["page"], room: Size) => drawList(scene, ui, listing, page, room);
  const detail = (room: Size) => (agent ? drawDetail(scene, ui, agent, room) : box([], room, { title: "" }));
  if (ui.page === "detail") return { lines: detail(size), detail: inside(size) };

  if (ui.composer?.focused && ui.page === "tree" && !ui.filter) {
    const busy = withoutEnded(listing);
    const tree = (room: Size) => drawList(scene, ui, busy, "tree", room);
    return besidePrompt(busy.rows.length, tree, detail, size);
  }

  const needed = Math.max(1, listing.rows.length) + LIST_TRIM;
  if (size.width >= WIDE && ui.page === "tree") {
    const left = { ...size, width: Math.floor(size.width * 0.58) };
    const right = { ...size, width: size.width - left.width };
    const upper = Math.ceil(size.height / 2);
    const lists =
      needed <= size.height - upper
        ? [...list("tree", { ...left, height: upper }), ...list("timeline", { ...left, height: size.height - upper })]
        : list("tree", left);
    return { lines: detail(right).map((line, row) => lists[row] + line), detail: inside(right) };
  }
  const share = ui.composer?.focused ? TREE_SHARE : 0.62;
  const height = clamp(needed, 1 + LIST_TRIM, Math.floor(size.height * share));
  const below = { ...size, height: size.height - height };
  if (below.height < LOWEST_DETAIL) return { lines: list(ui.page, size) };
  return { lines: [...list(ui.page, { ...size, height }), ...detail(below)], detail: inside(below) };
}

/** The transcript has the screen, but for the agents that are at work besides. */
function besidePrompt(agents: number, tree: Pane, detail: Pane, size: Size): Frame {
  const height = Math.min(agents + LIST_TRIM, Math.floor(size.height * TREE_SHARE));
  if (agents < 2 || height < 2 + LIST_TRIM) return { lines: detail(size), detail: inside(size) };
  if (size.width < WIDE) {
    const below = { ...size, height: size.height - height };
    return { lines: [...tree({ ...size, height }), ...detail(below)], detail: inside(below) };
  }
  const width = Math.floor(size.width * TREE_SHARE);
  const [left, right] = [tree({ ...size, width }), { ...size, width: size.width - width }];
  return { lines: detail(right).map((line, row) => left[row] + line), detail: inside(right) };
}

function withoutEnded({ rows, index }: Listing): Listing {
  const kept = rows.filter(({ agent }, at) => !agent.ended || !agent.parent || at === index);
  const lastChildren = new Map(kept.map(({ agent }) => [agent.parent, agent]));
  const tied = (row: Row) =>
    lastChildren.get(row.agent.parent) === row.agent ? { ...row, guide: row.guide.replace(/├ $/, "└ ") } : row;
  return { rows: kept.map(tied), index: kept.findIndex(({ agent }) => agent === rows[index]?.agent) };
}

function drawList(scene: Scene, ui: Ui, listing: Listing, page: Ui["page"], size: Size): string[] {
  const room = inside(size);
  const { rows, index } = listing;
  const nothing = dim(ui.filter ? "No agent matches the filter." : "No agent has started yet.");
  const lines = rows.length === 0 ? [nothing] : (page === "tree" ? drawTree : drawLanes)(scene, listing, room);
  const position = rows.length >= room.height ? dim(`${index + 1} of ${rows.length}`) : "";
  return box(lines, size, {
    title: bold(page === "tree" ? "Agents" : "Timeline") + (ui.filter && wary(` /${oneLine(ui.filter, 30)}`)),
    note: page === "timeline" ? LEGEND : "",
    foot: position,
    style: page === ui.page && !ui.dialog && !ui.composer?.focused ? accent : dim,
  });
}
