import type { Flags } from "../../../protocol/plan.ts";
import { ownOf } from "../layers.ts";
import { type Invocation, readSettingsFiles } from "../sources.ts";
import type { SentSettings } from "./sent.ts";

export interface Packed {
  sent: SentSettings;
  /** The sender's, without those that name its machine. */
  flags: Flags;
  warnings: string[];
}

export async function packSettings(
  invocation: Invocation,
  _files: { travels(path: string): boolean },
): Promise<Packed> {
  const { config, settings, sent, ...flags } = invocation.flags;
  const layers = ownOf(readSettingsFiles(invocation).layers).map(
    ({ values: { model, effort, modelAliases, limits, timeouts, retry, permissions, agents } }) => ({
      model,
      effort,
      modelAliases,
      limits,
      timeouts,
      retry,
      permissions,
      agents,
    }),
  );
  return { sent: { layers }, flags, warnings: [] };
}
