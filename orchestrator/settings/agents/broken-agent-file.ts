import { readFileSync, statSync } from "node:fs";
import { MAX_FILE_BYTES } from "../files.ts";
import type { AgentEntry } from "../settings-file.ts";

const HEAD = /^[^\w-]*---+[ \t\r]*\n(.*?)\n---/s;

/** Whose file a broken one is, and whether it has a `verify` or hooks, also when it is its encoding that is wrong. */
export function guessAt(
  path: string | undefined,
  stem: string,
): { names: string[] } & Pick<AgentEntry, "verify" | "hooks"> {
  const text = path ? bytesOf(path).replaceAll("\0", "") : "";
  const head = HEAD.exec(text)?.[1];
  const keys = head ?? text.split(/\n\s*\n/, 1)[0] ?? "";
  const name = /^["']?name["']?:[ "']*([\w.-]{1,100})/im.exec(keys)?.[1] ?? stem;
  // With no clear end to its keys, that name may be a line of its prompt.
  const names = head === undefined ? [...new Set([name, stem])] : [name];
  return { names, verify: /^verify:.*/im.exec(keys)?.[0], hooks: /^hooks:/im.test(keys) ? {} : undefined };
}

function bytesOf(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "latin1") : "";
  } catch {
    return "";
  }
}
