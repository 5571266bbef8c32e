import type { AgentDefinition, Settings } from "../../protocol/settings.ts";
import { OwnRuntime } from "./own.ts";
import type { Runtime } from "./runtime.ts";

/** The runtimes of one run. */
export interface Runtimes {
  for(definition: AgentDefinition): Runtime;
  close(): Promise<void>;
}

export function openRuntimes(run: string, settings: Settings): Runtimes {
  const own = new OwnRuntime(run, settings);
  return { for: () => own, close: () => own.close() };
}
