import { setTimeout as sleep } from "node:timers/promises";
import type { SupervisedRun } from "../orchestrator/runs/start.ts";

/** How long a run whose lead has ended may take to end as well. */
const ENDING_MS = 5000;

/** False when the lead ended just as the message was sent. */
export async function steerLead({ view, outcome }: SupervisedRun, text: string): Promise<boolean> {
  try {
    await view.command({ action: "steer", agent: "1", text });
    return true;
  } catch (error) {
    if (await Promise.race([outcome, sleep(ENDING_MS)])) return false;
    throw error;
  }
}
