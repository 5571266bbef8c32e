import type { Command } from "../protocol/control.ts";
import { tell } from "./output/print.ts";
import { withView } from "./stored.ts";

/** Resolves once the command is in the run's journal, and says so in the words of `done`. */
export function send(cwd: string, run: string, command: Command, done: string): Promise<void> {
  return withView(cwd, run, async (view) => {
    const isLive = view.isSupervised();
    await view.command(command);
    const isDue = isLive || (command.action === "abort" && command.agent === undefined);
    tell(isDue ? done : `${done} The run is not live. To go on: brood resume ${view.id}`);
  });
}
