import { isFinished } from "./display-state.ts";
import type { AgentState, Letter } from "./state.ts";
import { hasLiveDescendant } from "./tree.ts";

const isFollowUp = (letter: Letter) => "text" in letter && letter.followUp;
const isMinor = (letter: Letter) => "text" in letter && letter.isMinor === true;

/** What the agent's next request brings it. A follow-up is held until it would otherwise end. */
export function lettersDue(agent: AgentState): Letter[] {
  const urgent = agent.inbox.filter((letter) => !isFollowUp(letter));
  const wouldEnd = isFinished(agent) && urgent.every(isMinor) && !hasLiveDescendant(agent);
  const due = !wouldEnd ? urgent : agent.inbox.some(isFollowUp) ? agent.inbox : [];
  return due.toSorted((a, b) => Number(isMinor(a)) - Number(isMinor(b)));
}

/** Whether its waits for agents and jobs end now. The end of another agent or job is no reason. */
export function mustStopWaiting({ inbox, isInterrupted }: AgentState): boolean {
  return isInterrupted || inbox.some((letter) => "text" in letter && !letter.followUp && letter.topic !== "job");
}
