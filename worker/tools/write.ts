import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { Type } from "typebox";
import { seenIn } from "../calls/seen-files.ts";
import { lookAlikeOf } from "./files/look-alikes.ts";
import { isBinary } from "./files/open-file.ts";
import { checkKeysKept, type HeldFile, holdFile, MAX_FILE_BYTES, replaceFile } from "./files/replace-file.ts";
import { checkEncodable, inFormatOf } from "./files/text-format.ts";
import { type CallContext, tool } from "./tool.ts";

const UNSEEN = {
  none: "exists, and you have not read it. Read it first, or use edit.",
  "just read": "was read only in this reply, so you wrote this without seeing it. Look at it, and then write again.",
  part: "has parts that you have not read. Read the rest first, or use edit.",
  older: "has changed since you last read or wrote it. Read it again and keep what is new, or use edit.",
};
const BY_COMMAND = "To replace it all the same, remove it with a command first.";

export const write = tool({
  name: "write",
  description: "Create a file, or replace one that you have read whole. Makes missing folders.",
  parameters: Type.Object({ path: Type.String(), content: Type.String() }),
  kind: "write",
  async execute({ path, content }, call) {
    checkEncodable(content);
    const file = await holdFile(path, call);
    const twin = !file.stats && lookAlikeOf(file.path);
    if (twin) throw new Error(`${twin} Nothing was written. If you mean another file, create it with a command.`);
    const before = await readReplaceable(path, file, call);
    const { text, kept } = inFormatOf(before.toString(), content);
    const after = Buffer.from(text);
    checkKeysKept(before, after, call.secrets);
    await replaceFile(file, after);
    const format = kept.length > 0 ? `, keeping its ${kept.join(" and ")}` : "";
    return {
      text: `${file.stats ? "Replaced" : "Created"} ${path} (${after.length} bytes)${format}.`,
      seen: seenIn(file.path, after),
    };
  },
});

/** What the file holds. Throws unless the agent knows all of that. */
async function readReplaceable(name: string, { path, stats }: HeldFile, call: CallContext): Promise<Buffer> {
  if (!stats) return Buffer.alloc(0);
  const refusal = (reason: string) => new Error(`${name} ${reason} Nothing was changed.`);
  if (stats.size > MAX_FILE_BYTES) throw refusal(`is too large for you to have read it. ${BY_COMMAND}`);
  const content = await readFile(path);
  const extent = call.hasSeen(path, content);
  if (extent === "all") return content;
  if (isUtf8(content) && !isBinary(content)) throw refusal(UNSEEN[extent]);
  throw refusal(`is not UTF-8 text, so you cannot have seen it as it is. edit keeps its other bytes. ${BY_COMMAND}`);
}
