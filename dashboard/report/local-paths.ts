import { homedir } from "node:os";
import type { RunState } from "../../state/state.ts";

/** The folders of an absolute path, up to its last name. The path of a web address follows a letter, so it is none. */
const FOLDERS = /(?:file:\/\/|(?<![\p{L}\p{N}_.~/*…\]-]))\/(?:[^\s/"'`]+\/)+/gu;
/** No message is shown at greater length. */
const MAX_CHARACTERS = 10_000;

/** One of Brood's own messages, for a reader elsewhere: paths are from the project, from `~`, or cut to their last name. */
export function withoutLocalPaths({ started }: RunState, message: string): string {
  const text = message.slice(0, MAX_CHARACTERS);
  return replaceFolder(replaceFolder(text, started.project, "."), homedir(), "~").replace(FOLDERS, "…/");
}

/** As `stall: No bytes for 2m`, with whichever of the two there is. */
export function describeCause(run: RunState, { cause, message }: { cause?: string; message?: string }): string {
  return [cause, message && withoutLocalPaths(run, message)].filter(Boolean).join(": ");
}

function replaceFolder(text: string, folder: string, name: string): string {
  if (folder.length < 2) return text;
  return text.replaceAll(folder, (found, at: number) => {
    const isPartOfOther = /[\w.~-]/.test(text.charAt(at - 1)) || /[\w-]/.test(text.charAt(at + found.length));
    return isPartOfOther ? found : name;
  });
}
