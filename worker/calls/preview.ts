import { readFile, stat } from "node:fs/promises";
import { structuredPatch } from "diff";
import { messageOf } from "../../system/errors.ts";
import { applyEdits, type Edit } from "../tools/files/apply-edits.ts";
import { absolutePath } from "../tools/files/paths.ts";
import { inFormatOf } from "../tools/files/text-format.ts";
import type { CallContext } from "../tools/tool.ts";

const MAX_FILE_BYTES = 1_000_000;
/** The cost of a diff grows with the square of this. */
const MAX_CHANGED_LINES = 2000;

type Change = { path: string } & ({ content: string } | { edits: Edit[] });
export type Viewer = Pick<CallContext, "cwd" | "confinement" | "maySearch" | "isFiltered">;

/** What a `write` or an `edit` would do to its file, as the hunks of a unified diff. */
export async function previewOf(args: Record<string, unknown>, viewer: Viewer): Promise<string> {
  const change = args as Change;
  try {
    const before = await contentOf(absolutePath(change.path, viewer.cwd), viewer);
    const after =
      "edits" in change ? applyEdits(before, change.edits) : inFormatOf(String(before), change.content).text;
    return hunksOf(String(before), String(after)) || "@@ No change @@";
  } catch (error) {
    const edits = "edits" in change ? change.edits : [{ oldText: "", newText: change.content }];
    const note = `@@ Not compared with the file: ${messageOf(error).replace(/\s+/g, " ")} @@`;
    return [note, ...edits.map(({ oldText, newText }) => hunksOf(oldText, newText))].join("\n");
  }
}

/** The diff is stored, so it shows nothing that the agent itself could not be shown. */
async function contentOf(path: string, { confinement, maySearch, isFiltered }: Viewer): Promise<Buffer> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) return Buffer.alloc(0);
  confinement.checkRead(path);
  if (!maySearch(path) || isFiltered) throw new Error("a rule or a hook guards what it holds");
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error("it is no file, or over 1 MB");
  return readFile(path);
}

function hunksOf(before: string, after: string): string {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_CHANGED_LINES });
  const marked = (mark: string, text: string) =>
    (text ? text.replace(/\n$/, "").split("\n") : []).map((line) => mark + line);
  if (!patch) return ["@@ The whole file @@", ...marked("-", before), ...marked("+", after)].join("\n");
  return patch.hunks
    .flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ])
    .join("\n");
}
