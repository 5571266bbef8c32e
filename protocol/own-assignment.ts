import type { Assignment } from "./assignment.ts";

/** The start message as Brood's own worker gets it. */
export interface OwnAssignment extends Assignment {
  /** For its commands and MCP servers, in place of the worker's own environment. */
  commandEnv?: NodeJS.ProcessEnv;
}
