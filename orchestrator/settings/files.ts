import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../protocol/errors.ts";
import { decodeText } from "../../protocol/text.ts";
import type { Findings } from "./findings.ts";

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_DEPTH = 6;
const MAX_FOLDERS = 2000;

/** A file that a person wrote, without its byte-order mark and with LF line ends. */
export function readText(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UsageError("There is no such file.");
  if (!stats.isFile()) throw new UsageError("It is not a regular file.");
  if (stats.size > MAX_FILE_BYTES) throw new UsageError("It is over the limit of 1 MB. Make it smaller.");
  return decodeText(readFileSync(path)).replace(/\r\n?/g, "\n");
}

/** The Markdown files in and below a folder, the shallowest first. A folder that holds a `leaf` gives only that file. */
export function markdownFiles(root: string, findings: Findings, leaf?: RegExp): string[] {
  const files: string[] = [];
  const seen = new Set<string>();
  const queue = existsSync(root) ? [{ folder: root, depth: 0 }] : [];
  for (const { folder, depth } of queue) {
    if (seen.size === MAX_FOLDERS) {
      findings.warn(`${root} has over ${MAX_FOLDERS} folders. The rest were not searched.`);
      break;
    }
    findings.orSkip(folder, () => {
      const real = realpathSync(folder);
      if (seen.has(real)) return;
      seen.add(real);
      const entries = readdirSync(folder, { withFileTypes: true }).filter(
        ({ name }) => !/^(\.|node_modules$)/.test(name),
      );
      const only = entries.find(({ name }) => leaf?.test(name));
      for (const entry of only ? [only] : entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        const path = join(folder, entry.name);
        if (/\.md$/i.test(entry.name)) files.push(path);
        else if (depth < MAX_DEPTH && (entry.isDirectory() || (entry.isSymbolicLink() && existsSync(`${path}/`))))
          queue.push({ folder: path, depth: depth + 1 });
      }
    });
  }
  return files;
}
