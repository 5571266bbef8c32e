import { readFileSync, statSync } from "node:fs";
import { MAX_FILE_BYTES } from "../files.ts";

const HEAD = /^[^\w-]*---+[ \t\r]*\n(.*?)\n---/s;

/** Whose file a broken one is, and whether it has a `verify`, also when it is its encoding that is wrong. */
export function guessAt(path: string | undefined, stem: string): { names: string[]; verify?: string } {
  const text = path ? bytesOf(path).replaceAll("\0", "") : "";
  const head = HEAD.exec(text)?.[1];
  const keys = head ?? text.split(/\n\s*\n/, 1)[0] ?? "";
  const name = /^["']?name["']?:[ "']*([\w.-]{1,100})/im.exec(keys)?.[1] ?? stem;
  // With no clear end to its keys, that name may be a line of its prompt.
  return { names: head === undefined ? [...new Set([name, stem])] : [name], verify: /^verify:.*/im.exec(keys)?.[0] };
}

function bytesOf(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "latin1") : "";
  } catch {
    return "";
  }
}
