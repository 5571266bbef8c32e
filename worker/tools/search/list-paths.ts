import { basename } from "node:path";
import { shownName } from "../../../system/text/shown-name.ts";
import { locate } from "../files/paths.ts";
import type { CallContext } from "../tool.ts";
import { matchingGlob } from "./glob.ts";
import { listing } from "./listing.ts";
import { Matcher } from "./matcher.ts";
import { type FolderEntry, Walk } from "./walk.ts";

export async function findPaths(glob: string, folder: string, call: CallContext): Promise<string> {
  const walk = walkOf(folder, call);
  return Matcher.lend(call.signal, (matcher) => {
    const paths = shown(matchingGlob(glob, walk, matcher), (entry) => walk.show(entry));
    return listing(paths, walk, { ifNone: "No matches.", ifCut: "Narrow the pattern or path for the rest." });
  });
}

export function listFolder(folder: string, call: CallContext): Promise<string> {
  const walk = walkOf(folder, call);
  const names = shown(walk.batches(1), ({ path, kind }) => shownName(basename(path) + (kind === "folder" ? "/" : "")));
  return listing(names, walk, { ifNone: "No entries.", ifCut: "Use find for the rest.", countIgnored: true });
}

function walkOf(folder: string, call: CallContext): Walk {
  const { path, stats } = locate(folder, call);
  if (!stats.isDirectory()) throw new Error(`${path} is not a folder. Use read for a file.`);
  return new Walk(path, call);
}

async function* shown(
  batches: AsyncIterable<FolderEntry[]>,
  show: (entry: FolderEntry) => string,
): AsyncGenerator<string[]> {
  for await (const batch of batches) yield batch.map(show);
}
