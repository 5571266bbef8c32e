import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import stripJsonComments from "strip-json-comments";
import { messageOf, UsageError } from "../../system/errors.ts";
import { decodeText } from "../../system/text/decode.ts";
import type { Findings } from "./findings.ts";

export const MAX_FILE_BYTES = 1024 * 1024;
export const SKILL_FILE = /^skill\.md$/i;
const MAX_DEPTH = 6;
const MAX_FOLDERS = 2000;

/**
 * A link to nothing counts, and so does a name in a folder that cannot be entered: neither may be passed over. Throws
 * when a folder above is a link to nothing, as to dotfiles that have moved.
 */
export function isPresent(path: string): boolean {
  const folder = dirname(path);
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ELOOP") return existsSync(folder);
  }
  if (!existsSync(folder) && isPresent(folder)) throw new UsageError(`${folder} is a link to nothing.`);
  return false;
}

export const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

/** A file that a person wrote, without its byte-order mark and with LF line ends. */
export function readText(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(isPresent(path) ? "The path is a link to nothing." : "There is no such file.");
  if (!stats.isFile()) throw new UsageError("The path is not a regular file.");
  if (stats.size > MAX_FILE_BYTES) throw new UsageError("The file is over the limit of 1 MB. Make it smaller.");
  return decodeText(readFileSync(path)).replace(/\r\n?/g, "\n");
}

/** JSON as editors allow it, with comments and trailing commas. */
export function readJson(path: string): unknown {
  const text = stripJsonComments(readText(path), { trailingCommas: true });
  try {
    return JSON.parse(text.trimEnd() || "{}");
  } catch (error) {
    // The rest of the parser's message quotes the file, which might hold a token.
    throw new UsageError(`The file is not valid JSON${/ \(line .*\)$/.exec(messageOf(error))?.[0] ?? ""}.`);
  }
}

/**
 * The Markdown files in and below a folder, the shallowest first. A folder that holds a `leaf` gives only that file.
 * A root that is a Markdown file gives itself. A folder that cannot be searched goes to `orSkip`.
 */
export function markdownFiles(root: string, findings: Pick<Findings, "orSkip">, leaf?: RegExp): string[] {
  const files: string[] = [];
  const seen = new Set<string>();
  const queue = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of queue) {
    if (seen.size > MAX_FOLDERS) break;
    findings.orSkip(folder, () => {
      if (!isPresent(folder)) return;
      const stats = statSync(folder, { throwIfNoEntry: false });
      if (!stats) throw new UsageError("The path is a link to nothing.");
      if (!stats.isDirectory()) {
        if (/\.md$/i.test(folder)) files.push(folder);
        return;
      }
      const real = realpathSync(folder);
      if (seen.has(real)) return;
      if (seen.add(real).size > MAX_FOLDERS) throw new UsageError(`${root} has over ${MAX_FOLDERS} folders.`);
      if (depth > MAX_DEPTH) throw new UsageError(`The folder lies over ${MAX_DEPTH} folders deep.`);
      const entries = readdirSync(folder, { withFileTypes: true }).filter(
        ({ name }) => !/^(\.|node_modules$)/.test(name),
      );
      const only = entries.find(({ name }) => leaf?.test(name));
      for (const entry of only ? [only] : entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        const path = join(folder, entry.name);
        if (/\.md$/i.test(entry.name)) files.push(path);
        else if (entry.isDirectory() || (entry.isSymbolicLink() && (existsSync(`${path}/`) || !existsSync(path))))
          queue.push({ folder: path, depth: depth + 1 });
      }
    });
  }
  return files;
}
