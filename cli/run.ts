import { resolve } from "node:path";
import { expandTask } from "../orchestrator/settings/templates.ts";
import { UsageError } from "../protocol/errors.ts";
import { MAX_TASK_BYTES, type Plan } from "../protocol/plan.ts";
import type { RunOptions } from "./flags.ts";
import { readAtMost } from "./input.ts";
import { carryOut } from "./order.ts";
import { tell } from "./output.ts";
import type { Call } from "./program.ts";

export default async function run({ cwd, args, options }: Call<RunOptions & { workflow?: string }>) {
  const { workflow, json, detach, ...flags } = options;
  const task = await taskOf(args, cwd);
  const plan: Plan =
    workflow === undefined ? { kind: "task", task } : { kind: "workflow", file: resolve(workflow), task };
  return carryOut({ kind: "launch", plan, cwd, flags }, { json, detach });
}

async function taskOf([first = "-", second]: Call["args"], cwd: string): Promise<string> {
  if (second !== undefined && (second !== "-" || first === "-")) {
    throw new UsageError('The task is one argument, and only - may follow it. Put it in quotes: brood run "TASK"');
  }
  const given = first === "-" ? await readStandardInput() : first;
  const expanded = await expandTask(given, { cwd, env: process.env });
  const task = second ? `${expanded}\n\n${await readStandardInput()}`.trimEnd() : expanded;
  if (task.trim() === "") {
    throw new UsageError('The task is empty. Give one as in brood run "TASK", or on standard input.');
  }
  if (Buffer.byteLength(task) > MAX_TASK_BYTES) throw tooLong();
  return task;
}

async function readStandardInput(): Promise<string> {
  if (process.stdin.isTTY) tell("Type the task, then Ctrl-D on a line of its own.");
  const bytes = await readAtMost(process.stdin, MAX_TASK_BYTES);
  if (!bytes) throw tooLong();
  if (bytes.includes(0)) throw new UsageError("Standard input is not UTF-8 text. Save the task as UTF-8.");
  return new TextDecoder().decode(bytes).trimEnd();
}

const tooLong = () => new UsageError("The task is over 4 MB. Put the material in a file, and name that in the task.");
