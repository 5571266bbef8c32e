import { fold } from "../../state/fold.ts";
import { exportLive } from "../../tracing/export.ts";
import { tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { send } from "../send.ts";
import { withView } from "../stored.ts";

export default function abort({ cwd, args: [run, agent] }: Invocation<unknown, [string, string?]>) {
  const done = agent === undefined ? "The run is aborted." : `Agent ${agent} and all below it are aborted.`;
  return withView(cwd, run, async (view) => {
    // With no supervisor, this process ends the run's spans, and so must export them.
    const after = view.isSupervised() ? undefined : fold(view.read()).seq;
    await send(cwd, view.id, { action: "abort", agent }, done);
    if (after === undefined || view.isSupervised()) return;
    const warning = await exportLive(view, after, process.env);
    if (warning) tell(`warning: ${warning}`);
  });
}
