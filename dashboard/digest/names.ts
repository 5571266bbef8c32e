import type { AgentState, RunState } from "../../state/state.ts";
import type { AgentName, StepAddress } from "../components/sheet.ts";
import { nameOf } from "../text.ts";

export const agentNameOf = (run: RunState, agent: AgentState): AgentName => ({
  agent: agent.id,
  title: nameOf(run, agent, "full"),
});

export function addressOf(run: RunState, id?: string, step?: number): StepAddress | undefined {
  const agent = run.agents.get(id ?? "");
  return agent && { ...agentNameOf(run, agent), step };
}
