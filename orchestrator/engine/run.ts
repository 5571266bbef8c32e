import type { Settings } from "../settings/settings.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { FirstRequests } from "./cache/first-requests.ts";
import type { KeptWorkers } from "./jobs/kept-workers.ts";
import type { LiveJobs } from "./jobs/live-jobs.ts";
import type { McpStarts } from "./mcp-starts.ts";
import type { KnownModels } from "./models/known-models.ts";
import type { ServerLoad } from "./models/server-load.ts";
import type { Runtimes } from "./runtimes/runtime.ts";
import type { Share } from "./share.ts";
import type { Slots } from "./slots.ts";
import type { Streams } from "./streams.ts";
import type { Suspension } from "./suspension.ts";

/** The parts of a live run that its agents have in common. All that must outlast the process is in the journal. */
export interface Run {
  readonly writer: RunWriter;
  readonly settings: Settings;
  /** Whether a request waits for a person. Otherwise it is declined at once. */
  readonly interactive: boolean;
  readonly slots: Slots;
  readonly suspension: Suspension;
  /** Aborts once it is known how this start will end. No agent is made after that. */
  readonly decided: AbortSignal;
  readonly runtimes: Runtimes;
  readonly models: KnownModels;
  readonly load: ServerLoad;
  readonly firstRequests: FirstRequests;
  readonly mcpStarts: McpStarts;
  readonly streams: Streams;
  readonly jobs: LiveJobs;
  /** Only in a conversation. */
  readonly keptWorkers?: KeptWorkers;
  /** Only in a slice of a batch. */
  readonly share?: Share;
  readonly workspace: Workspace;
}
