import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import type { Diff, FileDiff } from "../../../protocol/changes.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { oneLine, plural } from "../../text.ts";
import { firstShown, fit, type Size, spread } from "./layout.ts";
import { accent, bad, chip, dim, good, plain, wary } from "./style.ts";

const MAX_PATH_CHARACTERS = 4096;
/** In a narrower list a change is told by its first letter. */
const ROOMY = 56;
const CHANGES = { added: good, modified: wary, deleted: bad };

const totals = new WeakMap<Diff, string>();

export function drawFiles({ files }: Diff, index: number, { width, height }: Size): string[] {
  const top = firstShown(index, files.length, height);
  return files.slice(top, top + height).map((file, offset) => {
    const isSelected = top + offset === index;
    const change = CHANGES[file.change](width >= ROOMY ? fit(file.change, 8) : file.change.charAt(0).toUpperCase());
    const [start, counts] = [`${isSelected ? accent("❯") : " "} ${change} `, countsOf(file)];
    const path = pathOf(file, width - stringWidth(start + counts) - 1);
    return spread(start + (isSelected ? chip : plain)(path), counts, width);
  });
}

/** A long path keeps its end, which names the file. */
export const pathOf = ({ path }: FileDiff, width: number) =>
  cliTruncate(oneLine(shownName(path), MAX_PATH_CHARACTERS), Math.max(1, width), { position: "start" });

export function countsOf({ added, removed, patch }: FileDiff): string {
  if (added === null || removed === null) return dim(patch.length > 0 ? "binary" : "not recorded");
  return formatCounts(added, removed);
}

export function totalOf(diff: Diff): string {
  const sum = (side: "added" | "removed") => diff.files.reduce((lines, file) => lines + (file[side] ?? 0), 0);
  const total =
    totals.get(diff) ?? `${plural(diff.files.length, "file")} ${formatCounts(sum("added"), sum("removed"))}`;
  totals.set(diff, total);
  return total;
}

const formatCounts = (added: number, removed: number) => `${good(`+${added}`)} ${bad(`-${removed}`)}`;
