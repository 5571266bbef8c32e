import type { Action } from "../../dashboard/web/action.ts";
import type { TaskLanding } from "../../orchestrator/runs/land.ts";
import { parseDuration } from "../../orchestrator/settings/duration.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { confirm } from "../output/confirmations.ts";
import { describeTask, describeTotals } from "../output/landing.ts";
import { verdictOf } from "../output/verdict.ts";
import type { OpenRun } from "./open-run.ts";

/** Does what the command of that name does, and resolves to what it would print. */
export async function act({ runs, view, reader }: OpenRun, action: Action, stopping: AbortSignal): Promise<string> {
  switch (action.kind) {
    case "command": {
      const { command } = action;
      if (command.action === "suspend" || command.action === "landed" || command.action === "configure")
        throw new UsageError(`The page has no command "${command.action}".`);
      const wasLive = view.isSupervised();
      await view.command(command);
      return confirm(view, command, wasLive, reader);
    }
    case "suspend": {
      const graceMs = action.grace === undefined ? 0 : parseDuration(action.grace, "The grace");
      return verdictOf(await runs.suspend(view.id, { graceMs }));
    }
    case "resume": {
      const { warnings } = await runs.detach({ ...action, run: view.id });
      return [
        `Run ${view.id} is ${view.pool ? "sent to the pool" : "resumed"}.`,
        ...warnings.map((warning) => `Warning: ${warning}`),
      ].join("\n");
    }
    case "merge":
      return (await view.merge({ agent: action.agent, markers: action.markers })).message;
    case "undo": {
      const { kind, ...request } = action;
      return (await view.undo(request)).message;
    }
    case "land":
      return land({ runs, view }, action, stopping);
  }
}

async function land(
  { runs, view }: Pick<OpenRun, "runs" | "view">,
  { agent, branch }: { agent?: string; branch: string },
  signal: AbortSignal,
): Promise<string> {
  const asked = { run: view.id, branch };
  const tasks: TaskLanding[] = [];
  const tell = (lines: string[]) =>
    [...tasks.map((task) => describeTask(task, asked)), ...lines, describeTotals(tasks, asked)].join("\n");
  const notes = await runs
    .land(view.id, { agent, branch, signal, onTask: async (task) => void tasks.push(task) })
    .catch((error) => {
      throw tasks.length > 0 ? new UsageError(tell([messageOf(error)])) : error;
    });
  if (tasks.some(({ outcome }) => outcome === "left out")) throw new UsageError(tell(notes));
  return tell(notes);
}
