import { Value } from "typebox/value";
import { Command, type RecordedCommand } from "../protocol/control.ts";
import { UsageError } from "../system/errors.ts";
import type { Run } from "./run.ts";

export function controlsOf(
  send: (command: Command) => Promise<void>,
): Pick<Run, Exclude<RecordedCommand["action"], "landed" | "configure">> {
  const checked = async (command: Command) => {
    const { action } = command;
    if (!Value.Check(Command, command))
      throw new UsageError(`The arguments of ${action}() do not fit. Ids and texts are strings, such as "1.2".`);
    await send(command);
  };
  return {
    steer: (agent, text, options) => checked({ action: "steer", agent, text, followUp: options?.followUp }),
    interrupt: (agent, text) => checked({ action: "interrupt", agent, text }),
    pause: (agent) => checked({ action: "pause", agent }),
    unpause: (agent) => checked({ action: "unpause", agent }),
    abort: (agent) => checked({ action: "abort", agent }),
    restart: (agent, options) => checked({ action: "restart", agent, model: options?.model }),
    compact: (agent, instructions) => checked({ action: "compact", agent, instructions }),
    answer: (request, text) => checked({ action: "answer", request, text }),
  };
}
