import type { Assignment } from "./assignment.ts";

/** What stands in a placeholder's place: `words` where a shell would split it, and `text` elsewhere. */
export interface Value {
  words: string[];
  text: string;
  /** Whether a person typed it. Otherwise it is a variable's, such as a skill's folder, and may name a program. */
  isArgument: boolean;
}

/** A shell line of a template: as the file has it, and as the file's code with the values apart from it. */
export interface ShellLine {
  written: string;
  pieces: (string | Value)[];
}

export interface ShellLines
  extends Pick<Assignment, "cwd" | "project" | "commandEnv" | "variables" | "rules" | "secrets" | "sandbox"> {
  run: string;
  lines: ShellLine[];
  /** For each line. */
  timeoutMs: number;
  /** A folder for the sandbox to make, which the caller removes. */
  scratch: string;
}

export interface ShellOutput {
  text: string;
  isCut: boolean;
}
