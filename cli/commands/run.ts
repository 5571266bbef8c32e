import { resolve } from "node:path";
import { expandTask } from "../../orchestrator/settings/templates.ts";
import { type Flags, MAX_TASK_BYTES, type Plan } from "../../protocol/plan.ts";
import { UsageError } from "../../system/errors.ts";
import { decodeInput, readAtMost } from "../input/read.ts";
import { isInputWaiting, onLateInput } from "../input/stray-input.ts";
import { carryOut, type Order, start } from "../order.ts";
import { tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import type { RunOptions } from "./flags.ts";

const STRAY_INPUT =
  'Standard input has data that is not part of the task. To add it, put - after the task: brood run "TASK" -. To leave it out, add </dev/null.';

export default async function run({ cwd, args, options }: Invocation<RunOptions & { workflow?: string }>) {
  const { workflow, json, detach, ...flags } = options;
  const task = await taskOf(args, cwd, flags);
  const plan: Plan =
    workflow === undefined ? { kind: "task", task } : { kind: "workflow", file: resolve(workflow), task };
  const order: Order = { kind: "launch", plan, cwd, flags };
  const readsInput = args[0] === undefined || args.includes("-");
  if (readsInput) return carryOut(order, { json, detach });
  if (!detach) return runBesideInput(order, json);
  if (isInputWaiting()) throw new UsageError(STRAY_INPUT);
  return carryOut(order, { detach });
}

/** Data that comes once the run has begun suspends it, since its answer would be made without that data. */
async function runBesideInput(order: Order, json?: boolean): Promise<number> {
  // Loaded first, which gives a program on the other side of a pipe that much more time.
  const [{ foreground }] = await Promise.all([import("../foreground.ts"), import("../../orchestrator/runs/start.ts")]);
  if (isInputWaiting()) throw new UsageError(STRAY_INPUT);
  let isDropped = false;
  const status = await foreground(
    async (interactive) => {
      const run = await start(order, interactive);
      onLateInput(() => {
        isDropped = true;
        run.suspend("user", "Data came on standard input after the run had begun");
      });
      return run;
    },
    { json },
  );
  if (isDropped) throw new UsageError(STRAY_INPUT);
  return status;
}

async function taskOf([first = "-", second]: Invocation["args"], cwd: string, flags: Flags): Promise<string> {
  if (second !== undefined && (second !== "-" || first === "-")) {
    throw new UsageError('The task is one argument, and only - may follow it. Put it in quotes: brood run "TASK"');
  }
  const given = first === "-" ? await readStandardInput() : first;
  const expanded = await expandTask(given, { cwd, flags, env: process.env });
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
  return decodeInput(bytes, "Standard input").trimEnd();
}

const tooLong = () => new UsageError("The task is over 4 MB. Put the material in a file, and name that in the task.");
