import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import type { ReadKept } from "../../protocol/kept-output.ts";

const END_BYTES = 8000;

/** A name comes from a result, which any command can forge. So only plain files in the run's own folder are read. */
export function keptOutputsIn(folder: string): ReadKept {
  return (name, side) => {
    let file: number | undefined;
    try {
      file = openSync(join(folder, basename(name)), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      const stats = fstatSync(file);
      if (!stats.isFile()) return undefined;
      const bytes = Buffer.alloc(Math.min(stats.size, END_BYTES));
      readSync(file, bytes, { position: side === "start" ? 0 : stats.size - bytes.length });
      // A character that was cut in two is dropped.
      return bytes.toString().replace(side === "start" ? /\ufffd$/ : /^\ufffd{1,3}/, "");
    } catch {
      return undefined;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  };
}
