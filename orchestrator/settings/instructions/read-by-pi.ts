import { join } from "node:path";
import { foldersUpward } from "../../../system/paths.ts";
import { isFile, readText } from "../files.ts";
import { Findings } from "../findings.ts";
import { piFolder } from "../paths.ts";
import { parseMarkdown } from "./markdown.ts";

/** Pi takes the first of these in a folder, and follows no import. */
const NAMES = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];

/** The files that Pi reads by itself when it starts in `cwd`. */
export function readByPi(cwd: string, env: NodeJS.ProcessEnv): { path: string; text?: string }[] {
  return [piFolder(env), ...foldersUpward(cwd)]
    .flatMap((folder) => NAMES.map((name) => join(folder, name)).find(isFile) ?? [])
    .map((path) => ({ path, text: new Findings().orSkip(path, () => parseMarkdown(readText(path)).text) }));
}
