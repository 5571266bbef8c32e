import type { ListedRun, ListOptions, OpenOptions, OwnRun, ResumeOptions, Run, StartOptions } from "./run.ts";

// All that is exported here is promised for ever. The supervisor is loaded by the first call, not by the import.

export type { SettingsFile as Settings } from "../orchestrator/settings/settings-file.ts";
export { defineTool, type ExtensionAPI } from "../protocol/extension.ts";
export type { Workflow, WorkflowStep, WorkflowStepResult } from "../protocol/workflow.ts";
export type { RunEvent } from "./events.ts";
export type { ListedRun, OwnRun, RequestHandler, ResumeOptions, Run, StartOptions } from "./run.ts";

/** Starts a run that this process supervises, or with `pool` follows. A wrong option or setting rejects, before anything is stored. */
export async function start(options: StartOptions): Promise<OwnRun> {
  return (await import("./own-run.ts")).start(options);
}

/** Continues a suspended or failed run in this process, or a pool's in the pool. A finished one needs a `message`. */
export async function resume(id: string, options: ResumeOptions = {}): Promise<OwnRun> {
  return (await import("./own-run.ts")).resume(id, options);
}

/** Reads and controls a run, live or not, without supervising it. `id` may be a unique prefix, a name, or `last`. */
export async function open(id: string, options: OpenOptions = {}): Promise<Run> {
  return (await import("./opened-run.ts")).open(id, options);
}

/** The stored runs, newest first, as `brood ls --json` gives them. */
export async function list(options: ListOptions = {}): Promise<ListedRun[]> {
  return (await import("./list.ts")).list(options);
}
