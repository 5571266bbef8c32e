import { openView } from "../orchestrator/runs/open-view.ts";
import type { RunView } from "../orchestrator/runs/run-view.ts";
import { advance, fold } from "../state/fold.ts";
import { UsageError } from "../system/errors.ts";
import { controlsOf } from "./controls.ts";
import type { RunEvent } from "./events.ts";
import { eventsFrom, nextPage, storedRun, withView } from "./reading.ts";
import type { Run } from "./run.ts";

export function open(id: string): Run {
  const run = storedRun(id);
  openView(run).close(); // A journal that is damaged, or too new, is refused here.
  let outcome: Run["outcome"] | undefined;

  return {
    id: run.id,
    events: () => eventsFrom((seq) => withView(run, (view) => nextPage(view, seq))),
    // Waiting keeps a process alive, so it begins only when asked for.
    get outcome() {
      outcome ??= withView(run, endOf);
      outcome.catch(() => {});
      return outcome;
    },
    ...controlsOf(async (command) => {
      if (command.action === "answer" && process.env.BROOD_RUN)
        throw new UsageError("Only a person may answer, and BROOD_RUN says that this program is an agent's command.");
      await withView(run, (view) => view.command(command));
    }),
  };
}

/** A supervisor that died wrote no end, so one stands in for it, at the last event. */
async function endOf(view: RunView): Promise<RunEvent<"run.ended">> {
  const state = fold(view.read());
  for await (const events of view.follow({ after: state.seq })) for (const event of events) advance(state, event);
  const { id: run, seq, lastEventAt, started, usage } = state;
  const time = new Date(lastEventAt).toISOString();
  return (
    state.ended ?? { seq, time, run, type: "run.ended", span: started.span, status: "suspended", cause: "crash", usage }
  );
}
