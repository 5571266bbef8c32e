import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { redact, type Secrets } from "../../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { MayRead } from "../../settings/admission.ts";
import { readText } from "../../settings/files.ts";

const MAX_FILE_BYTES = 256 * 1024;
const MAX_TOTAL_BYTES = 1024 * 1024;
const MAX_ENTRIES = 200;
const IMAGE = /\.(png|jpe?g|gif|webp)$/i;

/** An `@file`, with the reason if it cannot be followed. */
export interface Mention {
  mention: string;
  path: string;
  problem?: string;
}

/** The text of each file, once, and the names in each folder. One that is left out is named to the person and to the model. */
export function attachFiles(
  mentions: Mention[],
  { secrets, mayRead }: { secrets: Secrets; mayRead: MayRead },
  warn: (text: string) => void,
): string[] {
  let total = 0;
  return [...new Map(mentions.map((each) => [each.path, each])).values()].map(({ mention, path, problem }) => {
    try {
      if (problem) throw new UsageError(problem);
      if (IMAGE.test(path)) throw new UsageError(`It is an image, which the read tool can show: ${path}`);
      const stats = statSync(path);
      if (stats.isFile() && stats.size > MAX_FILE_BYTES) throw new UsageError("It is over the limit of 256 KB.");
      const [tag, text] = stats.isDirectory() ? ["folder", namesIn(path, mayRead)] : ["file", readText(path)];
      const size = Buffer.byteLength(text);
      if (total + size > MAX_TOTAL_BYTES) throw new UsageError("The files together are over the limit of 1 MB.");
      total += size;
      return `<${tag} path=${JSON.stringify(path)}>\n${redact(text, secrets).trimEnd()}\n</${tag}>`;
    } catch (error) {
      const note = `The text of @${mention} is left out: ${messageOf(error)}`;
      warn(note);
      return `[${note}]`;
    }
  });
}

function namesIn(folder: string, mayRead: MayRead): string {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  const shown = entries.slice(0, MAX_ENTRIES).filter(({ name }) => mayRead(join(folder, name)));
  const names = shown.map((entry) => shownName(entry.name + (entry.isDirectory() ? "/" : "")));
  return [...names, ...(shown.length < entries.length ? [`(${entries.length - shown.length} more)`] : [])].join("\n");
}
