import { readFile } from "node:fs/promises";
import { Type } from "typebox";
import { seenIn } from "../calls/seen-files.ts";
import { applyEdits } from "./files/apply-edits.ts";
import { lookAlikeOf } from "./files/look-alikes.ts";
import { checkKeysKept, holdFile, MAX_FILE_BYTES, replaceFile } from "./files/replace-file.ts";
import { tool } from "./tool.ts";

export const edit = tool({
  name: "edit",
  description:
    "Replace exact text in a file. Each oldText must occur once in the file as it was before this call, and none " +
    "may overlap. If one edit fails, none is made. The calls of one reply take effect in their order.",
  parameters: Type.Object({
    path: Type.String(),
    edits: Type.Array(Type.Object({ oldText: Type.String(), newText: Type.String() }), { minItems: 1 }),
  }),
  kind: "write",
  async execute({ path, edits }, call) {
    const file = await holdFile(path, call);
    call.confinement.checkRead(file.path);
    if (!file.stats)
      throw new Error(`${file.path} does not exist. ${lookAlikeOf(file.path) ?? "Use write to create it."}`);
    if (file.stats.size > MAX_FILE_BYTES) {
      throw new Error(`${path} is over ${MAX_FILE_BYTES / 1e6} MB, too large for edit. Use a command such as sed.`);
    }
    const before = await readFile(file.path);
    const after = applyEdits(before, edits);
    if (after.equals(before)) return { text: `${path} is unchanged: the new text is the same as the old.` };
    checkKeysKept(before, after, call.secrets);
    call.signal.throwIfAborted();
    await replaceFile(file, after);
    return {
      text: `Made ${edits.length === 1 ? "1 edit" : `${edits.length} edits`} in ${path}.`,
      seen: ["all", "just read"].includes(call.hasSeen(file.path, before)) ? seenIn(file.path, after) : undefined,
    };
  },
});
