import { createContext, use } from "react";
import type { StepAddress } from "./sheet.ts";

export interface Links {
  agent(id: string): string;
  step(agent: string, seq: number): string;
}

export const agentId = (id: string) => `agent-${id}`;
export const stepId = (seq: number) => `event-${seq}`;

/** Unless a page gives its own addresses, every conversation is in this document. */
export const LinksContext = createContext<Links>({
  agent: (id) => `#${agentId(id)}`,
  step: (_, seq) => `#${stepId(seq)}`,
});

export function useAddress({ agent, step }: Pick<StepAddress, "agent" | "step">): string {
  const links = use(LinksContext);
  return step === undefined ? links.agent(agent) : links.step(agent, step);
}

export function AgentLink({ to }: { to: StepAddress }) {
  return (
    <a className="agent" href={useAddress(to)}>
      <b>{to.agent}</b> {to.title}
    </a>
  );
}
