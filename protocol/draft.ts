import { hash } from "node:crypto";
import { basename, dirname, join } from "node:path";

/** Where a call writes a file's new content first. The supervisor knows it too, and removes what a killed worker left. */
export const draftOf = (path: string, toolCallId: string): string =>
  join(dirname(path), `.brood-${hash("sha256", `${toolCallId}/${basename(path)}`).slice(0, 36)}.tmp`);
