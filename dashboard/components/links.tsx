import { createContext, use } from "react";
import type { StepAddress } from "./sheet.ts";

interface Links {
  agent(id: string): string;
  step(agent: string, seq: number): string;
}

export const agentId = (id: string) => `agent-${id}`;
/** A pause or a suspension of the whole run is a step of every agent that was at work. */
export const stepId = (agent: string, seq: number) => `step-${agent}-${seq}`;

/** Unless a page gives its own addresses, every conversation is in this document. */
export const LinksContext = createContext<Links>({
  agent: (id) => `#${agentId(id)}`,
  step: (agent, seq) => `#${stepId(agent, seq)}`,
});

export function useHref({ agent, step }: Pick<StepAddress, "agent" | "step">): string {
  const links = use(LinksContext);
  return step === undefined ? links.agent(agent) : links.step(agent, step);
}

export function AgentLink({ to }: { to: StepAddress }) {
  return (
    <a className="agent" href={useHref(to)}>
      <b>{to.agent}</b> {to.title}
    </a>
  );
}
