import { isLive, type RunSnapshot } from "../../state/snapshot.ts";

/** Whether an interrupt would change anything for a conversation's lead. */
export function isLeadAtWork(scene: RunSnapshot | undefined): boolean {
  const lead = scene?.run.topLevel[0];
  return scene !== undefined && isLive(scene) && !lead?.pendingOutcome && !lead?.isHeld;
}
