import type { FileDiff } from "../protocol/changes.ts";
import { shownName } from "../system/text/shown-name.ts";

/** Empty where lines cannot be counted. */
export const describeLines = ({ added, removed }: Pick<FileDiff, "added" | "removed">) =>
  added === null ? "" : `+${added} -${removed}`;

export const describeFile = (file: FileDiff) =>
  `${shownName(file.path)} (${[file.change, describeLines(file)].filter(Boolean).join(", ")})`;

/** For a reader, and not for `git apply`: a binary file's content is left out. */
export function readablePatch({ patch }: FileDiff): string {
  return new TextDecoder().decode(patch).replace(/^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm, "Binary file\n");
}
