import type { Start } from "../../../protocol/worktree-events.ts";

export interface SentProject {
  start: Start;
  /** Absent for a detached `HEAD`. */
  branch?: string;
  /** The project's folder and the run's, from the top. */
  project: string;
  cwd: string;
  packs: string[];
  /** The rules by which git ignores files for the sender, beside those in the project. */
  ignored?: string;
}
