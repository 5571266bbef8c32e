import { Findings } from "../findings.ts";
import { tightened } from "../limits.ts";
import type { AgentEntry } from "../settings-file.ts";
import { commonTools, overlay, retryCounts, union } from "./agent-overlay.ts";
import { DEFAULT_TURNS, joinChecks } from "./definition.ts";
import { toolsIn } from "./tool-lists.ts";

/** An agent as a pool's run gives it, but with no more freedom than the machine's own settings give one of its name. */
export function withinMachine(entry: AgentEntry, machines: AgentEntry): AgentEntry {
  const unsaid = new Findings();
  const tools = machines.tools && toolsIn(machines.tools);
  return {
    ...entry,
    tools: tools ? commonTools(tools, entry.tools ?? tools) : entry.tools,
    disallowedTools: union(machines.disallowedTools, entry.disallowedTools),
    permissions: overlay(machines, entry).permissions,
    isolation: machines.isolation ?? entry.isolation,
    verify: joinChecks([machines.verify, entry.verify]),
    limits: tightened("limits", { turns: DEFAULT_TURNS, ...entry.limits }, machines.limits ?? {}, unsaid),
    timeouts: tightened("timeouts", entry.timeouts ?? {}, machines.timeouts ?? {}, unsaid),
    retry: { ...entry.retry, ...tightened("retry", retryCounts(entry), retryCounts(machines), unsaid) },
  };
}
