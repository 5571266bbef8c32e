import { RunReader } from "../state/reader.ts";
import { controlsOf } from "./controls.ts";
import { eventsFrom, nextPage } from "./event-pages.ts";
import { checkOptions } from "./options.ts";
import type { OpenOptions, Run } from "./run.ts";
import { findRun, openService } from "./service.ts";
import { workOf } from "./work.ts";

export async function open(reference: string, options: OpenOptions): Promise<Run> {
  checkOptions("open", options);
  const runs = openService(options.settings);
  const id = await findRun(runs, reference);
  await runs.withView(id, () => {}); // A journal that is damaged, or too new, is refused here.
  let outcome: Run["outcome"] | undefined;

  return {
    id,
    events: () => eventsFrom((seq) => runs.withView(id, (view) => nextPage(view, seq))),
    // Waiting keeps a process alive, so it begins only when asked for.
    get outcome() {
      outcome ??= runs.withView(id, (view) => new RunReader(view).untilStopped());
      outcome.catch(() => {});
      return outcome;
    },
    ...controlsOf((command) => runs.command(id, command)),
    ...workOf(runs.changes(id)),
  };
}
