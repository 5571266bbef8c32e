import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { isFile } from "../../settings/files.ts";

/** In base64, by their paths from the top of the project. */
export type WorkflowCode = Record<string, string>;

const MAX_BYTES = 8 * 1024 * 1024;
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`](\.\.?\/[^"'`]+)["'`]/g;
/** What `require` adds to a name. */
const ENDINGS = ["", ".js", ".json", "/index.js"];

/** A workflow's file as it is now, and the modules that it imports by their paths. Only files that may travel are read. */
export async function readWorkflowCode(root: string, file: string, travels: (path: string) => boolean) {
  const code: WorkflowCode = {};
  const paths = new Set([realPath(file)]);
  let bytes = 0;
  for (const path of paths) {
    if (!isFile(path) || !travels(path)) continue;
    const content = await readFile(path);
    bytes += content.length;
    if (bytes > MAX_BYTES)
      throw new UsageError(`The workflow ${file} and its imports are over 8 MB, the limit for a resume in a pool.`);
    code[relative(root, path)] = content.toString("base64");
    for (const [, name = ""] of content.toString().matchAll(RELATIVE_IMPORT))
      for (const ending of ENDINGS) paths.add(realPath(resolve(dirname(path), name) + ending));
  }
  return code;
}

/** Puts it over the files that the run was sent with. */
export async function writeWorkflowCode(root: string, code: WorkflowCode = {}): Promise<void> {
  for (const [name, base64] of Object.entries(code)) {
    const path = join(root, name);
    if (!isWithin(root, realPath(dirname(path))))
      throw new UsageError(`The workflow's file ${name} would lie outside the project that the run was sent with.`);
    await mkdir(dirname(path), { recursive: true });
    await rm(path, { force: true }); // It may have been a link.
    await writeFile(path, Buffer.from(base64, "base64"));
  }
}
