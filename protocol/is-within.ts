import { relative } from "node:path";

/** By their names alone. A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split("/")[0] !== "..";
}
