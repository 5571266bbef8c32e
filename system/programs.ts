import { accessSync, constants } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Whether a shell with this `PATH` would find a program. */
export function hasProgram(program: string, path = ""): boolean {
  return path.split(delimiter).some((folder) => {
    try {
      accessSync(resolve(folder, program), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}
