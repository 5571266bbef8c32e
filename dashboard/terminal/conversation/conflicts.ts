import { Conflict } from "../../../system/errors.ts";
import { confirm } from "../input/dialogs.ts";
import type { PromptContext } from "./context.ts";

/** At a conflict, as with a log that a server goes on writing, it offers to do the rest and leave those files. */
export function changeOrAsk(context: PromptContext, change: (leave: string[]) => Promise<void>, leave: string[] = []) {
  const ask = (error: unknown) => {
    if (!(error instanceof Conflict) || error.paths.every((path) => leave.includes(path))) throw error;
    const goOn = () => changeOrAsk(context, change, [...leave, ...error.paths]);
    confirm(context, "Leave these files as they are, and do the rest?", error.message, goOn);
  };
  context.effects.report(change(leave).catch(ask));
}
