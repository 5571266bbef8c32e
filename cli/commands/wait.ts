import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { advance, fold } from "../../state/fold.ts";
import { ReaderLeft, tell } from "../output/print.ts";
import { printResults } from "../output/results.ts";
import { describeRequest, exitStatusOf, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { withView } from "../stored.ts";

export default async function wait({ cwd, args: [run], options: { json } }: Invocation<{ json?: boolean }>) {
  return withView(cwd, run, async (view) => {
    const printed = printResults(view, { json, after: 0 }).catch((error) => {
      if (!(error instanceof ReaderLeft)) throw error; // The exit status is still the run's.
    });
    const [ended] = await Promise.all([endOf(view), printed]);
    tell(verdictOf(view.id, ended));
    return exitStatusOf(ended);
  });
}

/** Tells of each request on the way: a silent wait for a run that waits for its person would never end. */
async function endOf(view: RunView) {
  const state = fold(view.read());
  let told = 0;
  const tellRequests = () => {
    for (const request of state.pendingInputs.values()) if (request.seq > told) tell(describeRequest(request));
    told = state.seq;
  };
  if (view.isSupervised()) tellRequests();
  for await (const events of view.follow({ after: state.seq })) {
    for (const event of events) advance(state, event);
    tellRequests();
  }
  return state.ended;
}
