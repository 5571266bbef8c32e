import { endProcesses, type KnownProcess, marksOf } from "../protocol/processes.ts";
import { closeSpans } from "./attempt/close-spans.ts";
import type { Ledger } from "./ledger.ts";

/** Puts a run whose supervisor died into the state that a suspension would have left. */
export async function takeOver(ledger: Ledger): Promise<void> {
  const { state } = ledger;
  await sweep(state.id, state.processes);
  if (state.ended) return;
  // A child is created after its parent, and so is closed before the call that it runs under.
  for (const agent of [...state.agents.values()].reverse()) closeSpans(ledger, agent, {});
  ledger.record({
    type: "run.ended",
    span: state.started.span,
    status: "suspended",
    cause: "crash",
    message: "Its supervisor died",
    usage: state.usage,
  });
}

/** Ends whatever any worker of a run has left running. */
export function sweep(run: string, known: KnownProcess[] = []): Promise<void> {
  return endProcesses({ ...marksOf(run), known });
}
