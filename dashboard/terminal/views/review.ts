import stringWidth from "string-width";
import type { Diff, FileDiff } from "../../../protocol/changes.ts";
import { nameOf, plural } from "../../text.ts";
import { fileOf, notesOf, type Review, type Sheet } from "../review.ts";
import type { Scene } from "../scene.ts";
import { excerpt } from "./excerpt.ts";
import { countsOf, drawFiles, pathOf, totalOf } from "./files.ts";
import { type Border, box, clamp, inside, type Size } from "./layout.ts";
import { type Line, linesOf, type Passage, passageOf } from "./passage.ts";
import { patchLines } from "./patch.ts";
import { scrolled, visibleLines } from "./scroll.ts";
import { accent, alarm, bad, bold, dim, good, wary } from "./style.ts";

/** From this width on, the patch lies beside the list instead of below it. */
const WIDE = 140;
/** Below this height there is only the patch, whose edges say what the list and the notes would. */
const LOWEST_SPLIT = 13;
const SHEETS = {
  notes: { sign: "!", style: alarm },
  done: { sign: "✓", style: good },
  refused: { sign: "✗", style: bad },
};

/** `detail` is the room inside the pane that scrolls. */
type Panes = { lines: string[]; detail: Size };

/** Only what is on the screen is decoded and kept. */
const passages = new WeakMap<Review, { of: object; passage: Passage }>();

export function drawReview(scene: Scene, review: Review, size: Size): Panes {
  const { sheet, reply, agent, index } = review;
  const pane = (room: Size, border: Border) => drawPane(scene, review, room, border);
  if (sheet) return pane(size, { title: titleOf(sheet) });
  const reviewed = scene.run.agents.get(agent ?? "");
  const title = reviewed ? `${bold(`Diff of ${agent}`)} ${nameOf(scene.run, reviewed)}` : bold("Diff of your files");
  const [{ diff }, file] = [reply, fileOf(review)];
  if (!diff || !file) return pane(size, { title });

  const patch = (room: Size, foot = "") => pane(room, { ...patchBorder(file, room), foot });
  if (size.height < LOWEST_SPLIT) {
    const notes = diff.notes.length > 0 ? ` ${alarm(`! ${plural(diff.notes.length, "note")}`)}` : "";
    return patch(size, dim(`${index + 1}/${diff.files.length}`) + notes);
  }
  const list = (room: Size) =>
    box(drawFiles(diff, index, inside(room)), room, {
      title,
      note: totalOf(diff),
      foot: dim(`${index + 1} of ${diff.files.length}`),
    });
  const notes = drawNotes(diff, size);
  const rest = { ...size, height: size.height - notes.length };
  if (size.width >= WIDE) {
    const left = list({ ...rest, width: Math.floor(size.width * 0.36) });
    const right = patch({ ...rest, width: size.width - Math.floor(size.width * 0.36) });
    return { ...right, lines: [...notes, ...right.lines.map((line, row) => left[row] + line)] };
  }
  const height = clamp(diff.files.length + 2, 3, Math.floor(rest.height * 0.38));
  const below = patch({ ...rest, height: rest.height - height });
  return { ...below, lines: [...notes, ...list({ ...rest, height }), ...below.lines] };
}

/** What the keys scroll: the sheet, the selected patch, or the reason that there is none. */
export function passageIn(scene: Scene, review: Review): Passage {
  const { sheet, reply, agent } = review;
  const file = fileOf(review);
  const of = sheet ?? file ?? reply.diff ?? reply;
  const known = passages.get(review);
  if (known?.of === of && of !== reply) return known.passage;
  const passage = sheet
    ? passageOf(linesOf(sheet.text))
    : file
      ? passageOf(patchLines(file, `brood diff ${scene.run.id}${agent ? ` ${agent}` : ""}`), "↪")
      : passageOf(withoutFiles(review));
  passages.set(review, { of, passage });
  return passage;
}

export const textOfNotes = (notes: string[]) => notes.map((note) => `! ${note}`).join("\n");

function withoutFiles(review: Review): Line[] {
  const { diff, error } = review.reply;
  if (error !== undefined) return [...linesOf("✗ The diff cannot be read", bad), ...linesOf(error)];
  if (!diff) return linesOf("Reading the diff…", dim);
  return [...linesOf("No changes to show."), ...linesOf(textOfNotes(notesOf(review)), wary)];
}

function drawPane(scene: Scene, review: Review, size: Size, border: Border): Panes {
  const room = inside(size);
  const blocks = passageIn(scene, review)(room.width);
  const { anchor } = review.sheet ?? review;
  const more = scrolled(blocks, anchor, room.height, 0) ? wary("↓ more below") : "";
  const both = [border.foot, more].filter(Boolean).join("  ");
  const foot = stringWidth(both) + 3 <= room.width ? both : border.foot;
  return {
    lines: box(visibleLines(blocks, anchor, room.height), size, { ...border, foot, style: accent }),
    detail: room,
  };
}

function drawNotes({ notes }: Diff, size: Size): string[] {
  if (notes.length === 0) return [];
  const lines = excerpt(notes.join("\n"), inside(size).width, Math.max(1, Math.floor(size.height / 5) - 1));
  const border = { title: alarm(`! ${plural(notes.length, "note")}`), foot: `${bold("n")} read all`, style: wary };
  return box(lines, { ...size, height: lines.length + 2 }, border);
}

function patchBorder(file: FileDiff, size: Size): Border {
  return { title: bold(pathOf(file, inside(size).width - 2)), note: `${dim(file.change)} ${countsOf(file)}` };
}

const titleOf = ({ kind, title }: Sheet) => SHEETS[kind].style(`${SHEETS[kind].sign} ${title}`);
