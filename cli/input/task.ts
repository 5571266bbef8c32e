import { expandTask } from "../../orchestrator/runs/expand-task.ts";
import type { Expansion, TaskContext } from "../../orchestrator/runs/templates/call.ts";
import { MAX_TASK_BYTES } from "../../protocol/plan.ts";
import { UsageError } from "../../system/errors.ts";
import { tell } from "../output/print.ts";
import { decodeInput, readAtMost } from "./read.ts";

/** The task of `brood run`: its argument, standard input, or both. */
export async function readTask(
  [first = "-", second]: (string | undefined)[],
  context: TaskContext,
): Promise<Expansion> {
  if (second !== undefined && (second !== "-" || first === "-")) {
    throw new UsageError('The task is one argument, and only - may follow it. Put it in quotes: brood run "TASK"');
  }
  const given = first === "-" ? await readStandardInput() : first;
  const { task: expanded, ...more } = await expandTask(given, context);
  const task = second ? `${expanded}\n\n${await readStandardInput()}`.trimEnd() : expanded;
  if (task.trim() === "") {
    throw new UsageError('The task is empty. Give one as in brood run "TASK", or on standard input.');
  }
  if (Buffer.byteLength(task) > MAX_TASK_BYTES) throw tooLong();
  return { task, ...more };
}

async function readStandardInput(): Promise<string> {
  if (process.stdin.isTTY) tell("Type the task, then Ctrl-D on a line of its own.");
  const bytes = await readAtMost(process.stdin, MAX_TASK_BYTES);
  if (!bytes) throw tooLong();
  return decodeInput(bytes, "Standard input").trimEnd();
}

const tooLong = () => new UsageError("The task is over 4 MB. Put the material in a file, and name that in the task.");
